from jaeda.vision._segmentation import metrics
from jaeda.vision._segmentation.metrics import *

__all__: list[str] = []
__all__ += metrics.__all__
