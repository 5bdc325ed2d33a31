"""Machine translation: BLEU and chrF."""

from jaeda.text._translation import _bleu, _chrf
from jaeda.text._translation._bleu import *
from jaeda.text._translation._chrf import *

__all__: list[str] = []
__all__ += _bleu.__all__
__all__ += _chrf.__all__
