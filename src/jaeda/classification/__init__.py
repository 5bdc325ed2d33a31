"""Metrics of classifiers: binary, multiclass and multilabel."""

from jaeda.classification import (
    _agreement_metrics,
    _best_threshold,
    _loss_metrics,
    _ranking_metrics,
    _rate_metrics,
    _views,
)
from jaeda.classification._agreement_metrics import *
from jaeda.classification._best_threshold import *
from jaeda.classification._loss_metrics import *
from jaeda.classification._ranking_metrics import *
from jaeda.classification._rate_metrics import *
from jaeda.classification._views import *

__all__: list[str] = []
__all__ += _agreement_metrics.__all__
__all__ += _best_threshold.__all__
__all__ += _loss_metrics.__all__
__all__ += _ranking_metrics.__all__
__all__ += _rate_metrics.__all__
__all__ += _views.__all__
