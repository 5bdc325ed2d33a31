"""Machine translation: BLEU and chrF."""

from jaeda.text._translation import bleu_score, chrf_score
from jaeda.text._translation.bleu_score import *
from jaeda.text._translation.chrf_score import *

__all__: list[str] = []
__all__ += bleu_score.__all__
__all__ += chrf_score.__all__
