"""Object detection and instance segmentation."""

from jaeda.vision._detection import _averages, _iou
from jaeda.vision._detection._averages import *
from jaeda.vision._detection._iou import *

__all__: list[str] = []
__all__ += _averages.__all__
__all__ += _iou.__all__
