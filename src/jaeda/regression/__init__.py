"""Metrics of predicted numbers, with one output or many."""

from jaeda.regression import _correlation_metrics, _loss_metrics, _metrics
from jaeda.regression._correlation_metrics import *
from jaeda.regression._loss_metrics import *
from jaeda.regression._metrics import *

__all__: list[str] = []
__all__ += _correlation_metrics.__all__
__all__ += _loss_metrics.__all__
__all__ += _metrics.__all__
