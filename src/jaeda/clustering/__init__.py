"""How well two partitions of the same examples agree, whatever their clusters are called."""

from jaeda.clustering import _metrics
from jaeda.clustering._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
