"""pycocotools' `COCO` and `COCOeval`, computed by jaeda."""

from jaeda.compat.pycocotools._coco import COCO
from jaeda.compat.pycocotools._cocoeval import COCOeval, Params

__all__ = ["COCO", "COCOeval", "Params"]
