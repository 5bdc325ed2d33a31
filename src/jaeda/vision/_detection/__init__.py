"""Object detection and instance segmentation."""

from jaeda.vision._detection import averages, overlap_metrics
from jaeda.vision._detection.averages import *
from jaeda.vision._detection.overlap_metrics import *

__all__: list[str] = []
__all__ += averages.__all__
__all__ += overlap_metrics.__all__
