"""Metrics of predicted ratings, and of how sure the predictions are."""

from jaeda.recommendation._ratings import metrics
from jaeda.recommendation._ratings.metrics import *

__all__: list[str] = []
__all__ += metrics.__all__
