"""Question answering."""

from jaeda.text._qa import _metrics
from jaeda.text._qa._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
