"""Click-through rate, and metrics of predicted click probabilities."""

from jaeda.clicks import _auc, _rates
from jaeda.clicks._auc import *
from jaeda.clicks._rates import *

__all__: list[str] = []
__all__ += _auc.__all__
__all__ += _rates.__all__
