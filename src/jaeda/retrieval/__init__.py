"""Metrics of ranked search results."""

from jaeda.retrieval import _browsing_metrics, _metrics, _pool_metrics
from jaeda.retrieval._browsing_metrics import *
from jaeda.retrieval._metrics import *
from jaeda.retrieval._pool_metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
__all__ += _pool_metrics.__all__
__all__ += _browsing_metrics.__all__
