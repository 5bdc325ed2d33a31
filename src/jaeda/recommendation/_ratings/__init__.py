"""Metrics of predicted ratings, and of how sure the predictions are."""

from jaeda.recommendation._ratings import _metrics
from jaeda.recommendation._ratings._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
