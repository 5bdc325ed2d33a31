"""Adapters for scikit-learn, PyTorch and transformers. None of these is imported until it is needed."""

from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

from jaeda.integrations._sklearn import scorer
from jaeda.integrations._torch import gather
from jaeda.integrations._transformers import compute_metrics

__all__ = ["TorchMetric", "compute_metrics", "gather", "scorer"]

if _TYPE_CHECKING:
    from jaeda.integrations._torch_metric import TorchMetric
else:

    def _without_torch(*arguments: object, **keywords: object) -> None:
        raise ImportError("TorchMetric needs PyTorch: pip install torch.")

    def __getattr__(name: str) -> object:
        if name != "TorchMetric":
            raise AttributeError(f"module 'jaeda.integrations' has no attribute {name!r}")
        if not _find_spec("torch"):
            return _without_torch  # `import *` must work without it.
        from jaeda.integrations._torch_metric import TorchMetric

        return TorchMetric
