from jaeda.core.task import Task
from jaeda.vision._class_names import CLASS_NAMES
from jaeda.vision._pairing import KEYWORDS
from jaeda.vision._segmentation.details import details
from jaeda.vision._segmentation.intake import intake

TASK = Task(
    "segmentation",
    summary="How well predicted label maps cover the true regions of each class.",
    unit="image",
    files="Two PNG or .npy files of labels, or two folders of them, which pair by file stem.",
    intake=intake,
    default_metrics=["miou", "dice", "pixel_accuracy"],
    keywords=[CLASS_NAMES, *KEYWORDS],
    details=details,
)
