from jaeda.vision._segmentation import metrics, surface_metrics
from jaeda.vision._segmentation.metrics import *
from jaeda.vision._segmentation.surface_metrics import *

__all__: list[str] = []
__all__ += metrics.__all__
__all__ += surface_metrics.__all__
