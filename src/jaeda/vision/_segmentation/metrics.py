"""IoU, Dice and pixel accuracy."""

from typing import Annotated, Literal, TypeAlias

from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.vision._segmentation.classes import jaccard, overlap, recall
from jaeda.vision._segmentation.scoring import measure
from jaeda.vision._segmentation.task import TASK, IgnoreIndex, Labels, NumClasses

__all__ = ["dice", "miou", "pixel_accuracy"]

Absent: TypeAlias = Annotated[
    Literal["skip", "zero", "one"],
    Help("What a class scores when it has no pixels to judge: nothing, so that it leaves the mean, 0 or 1."),
]
Average: TypeAlias = Annotated[
    Literal["macro", "micro", "weighted", "images", "none"],
    Help(
        "macro is the mean over classes; micro pools their pixels; weighted goes by their true pixels; "
        "images is the mean of each image's own macro score; none gives each class's score."
    ),
]

_UNDEFINED = "for a class without pixels, and when every pixel is ignored"


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="the mean over classes of TP ÷ (TP + FP + FN), with the pixels of all images pooled",
    use="The standard of semantic segmentation: a small class counts as much as a large one.",
    reference="scikit-learn (jaccard_score)",
    undefined=_UNDEFINED,
)
def miou(
    *,
    ignore_index: IgnoreIndex = None,
    num_classes: NumClasses = None,
    labels: Labels = None,
    absent: Absent = "skip",
    average: Average = "macro",
    class_names: object = None,
) -> Measure:
    """Mean intersection over union of the classes' pixels."""
    return measure(jaccard, ignore_index, num_classes, labels, absent, average)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="the mean over classes of 2 TP ÷ (2 TP + FP + FN), with the pixels of all images pooled",
    use="The standard of medical segmentation, often as dice(labels=1,average=images).",
    reference="scikit-learn (f1_score)",
    undefined=_UNDEFINED,
)
def dice(
    *,
    ignore_index: IgnoreIndex = None,
    num_classes: NumClasses = None,
    labels: Labels = None,
    absent: Absent = "skip",
    average: Average = "macro",
    class_names: object = None,
) -> Measure:
    """The Dice coefficient, which is F1 over pixels."""
    return measure(overlap, ignore_index, num_classes, labels, absent, average)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="correctly labelled pixels ÷ pixels",
    use="Easy to read, but ruled by the large classes. average=macro gives the mean accuracy of the classes.",
    reference="scikit-learn (accuracy_score, recall_score)",
    undefined=_UNDEFINED,
)
def pixel_accuracy(
    *,
    ignore_index: IgnoreIndex = None,
    num_classes: NumClasses = None,
    labels: Labels = None,
    absent: Absent = "skip",
    average: Average = "micro",
    class_names: object = None,
) -> Measure:
    """The share of the pixels that have the right label."""
    return measure(recall, ignore_index, num_classes, labels, absent, average)
