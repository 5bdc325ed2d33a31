from jaeda.core.inputs import Keyword
from jaeda.core.task import Task
from jaeda.vision._pairing import KEYWORDS
from jaeda.vision._segmentation._details import details
from jaeda.vision._segmentation._intake import intake

TASK = Task(
    "segmentation",
    summary="How well predicted label maps cover the true regions of each class.",
    unit="image",
    files="Two PNG or .npy files of labels, or two folders of them, which pair by file stem.",
    intake=intake,
    usual=["miou", "dice", "pixel_accuracy"],
    keywords=[
        Keyword(
            "class_names",
            "The classes' names: one a line from class 0, a table of id and name, or a JSON list or object.",
            "path",
        ),
        *KEYWORDS,
    ],
    details=details,
)
