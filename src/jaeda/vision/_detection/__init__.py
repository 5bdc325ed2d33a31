"""Object detection, instance segmentation and keypoints."""

from jaeda.vision._detection import averages, overlap_metrics, rates
from jaeda.vision._detection.averages import *
from jaeda.vision._detection.overlap_metrics import *
from jaeda.vision._detection.rates import *

__all__: list[str] = []
__all__ += averages.__all__
__all__ += overlap_metrics.__all__
__all__ += rates.__all__
