from jaeda.vision._segmentation import _metrics
from jaeda.vision._segmentation._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
