"""The task `detection`."""

from jaeda.core.inputs import Keyword
from jaeda.core.task import DefaultMetrics, Task
from jaeda.vision._class_names import CLASS_NAMES
from jaeda.vision._detection.details import details
from jaeda.vision._detection.objects import BOX_FORMATS
from jaeda.vision._detection.scenes import Scenes, intake

_COCO = (
    *("map", "map50", "map75", "map_small", "map_medium", "map_large"),
    *("mar@1", "mar@10", "mar@100", "mar_small", "mar_medium", "mar_large"),
)


def _default_metrics(batch: Scenes) -> DefaultMetrics:
    truth = batch.truth.objects
    if truth.format == "voc":
        return ("map(protocol=voc07)", "map(protocol=voc12)", "map", "map50", "map75")
    return [spec for spec in _COCO if truth.in_pixels or "_" not in spec]


TASK = Task(
    "detection",
    summary="Object detection and instance segmentation: COCO and Pascal VOC mAP, recall and IoU.",
    unit="image",
    files="COCO JSON, or folders of Pascal VOC XML, text boxes or YOLO labels.",
    intake=intake,
    default_metrics=_default_metrics,
    keywords=(
        Keyword(
            "format",
            "The files' format, if it is not clear from them.",
            "text",
            choices=("coco", "voc", "yolo"),
        ),
        Keyword("images", "The folder of the images, whose sizes turn YOLO labels into pixels.", "path"),
        CLASS_NAMES,
        Keyword(
            "box_format",
            "The order of a box's numbers, in memory and in VOC text. The default is xyxy.",
            "text",
            choices=BOX_FORMATS,
        ),
    ),
    details=details,
)
