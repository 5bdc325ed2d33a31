"""Language models."""

from jaeda.text._language_model import _metrics
from jaeda.text._language_model._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
