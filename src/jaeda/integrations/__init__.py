"""Adapters for scikit-learn, PyTorch and transformers. None of these is imported until it is needed."""

from jaeda.integrations._sklearn import scorer
from jaeda.integrations._torch import gather
from jaeda.integrations._transformers import compute_metrics

__all__ = ["compute_metrics", "gather", "scorer"]
