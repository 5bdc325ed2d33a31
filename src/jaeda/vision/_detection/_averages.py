"""Mean average precision and mean average recall."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Rows
from jaeda.vision._detection._curves import MeanOfClasses, PerClass, Protocol, Reading
from jaeda.vision._detection._matching import COCO_AREAS, MOST_THRESHOLDS, NO_LIMIT, IouType, Matching, Size
from jaeda.vision._detection._task import TASK

__all__ = [
    "map50",
    "map75",
    "map_large",
    "map_medium",
    "map_small",
    "mar",
    "mar_large",
    "mar_medium",
    "mar_small",
    "mean_average_precision",
]

ProtocolOption = Annotated[
    Protocol, Help("The rules: COCO's, or Pascal VOC's with 11 points (voc07) or with all (voc12).")
]
IouTypeOption = Annotated[IouType, Help("Whether boxes (bbox) or masks (segm) are compared.")]
MaxDets = Annotated[
    int | Literal["auto"],
    Help("How many detections of a class count in an image. auto is 100, or all for Pascal VOC.", at_least=1),
]
Thresholds = Annotated[
    float | Sequence[float] | Literal["auto"],
    Help(
        "The IoU that a match needs. auto is 0.50, 0.55 ... 0.95, or 0.5 for Pascal VOC.", above=0, at_most=1
    ),
]
AreaBounds = Annotated[
    Sequence[float], Help("The areas, in pixels, at which small and medium objects end.", above=0)
]

_COCO_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
_COMMON: dict[str, Any] = {
    "bounds": (0, 1),
    "better": "higher",
    "reference": "pycocotools; the Pascal VOC devkit",
}


def _measure(
    of: Callable[[Reading, Rows], PerClass],
    protocol: Protocol,
    iou_type: IouType,
    thresholds: float | Sequence[float] | str,
    max_dets: int | str,
    size: Size = "all",
    area_bounds: Sequence[float] | None = None,
) -> Measure:
    pascal = protocol != "coco"
    if isinstance(thresholds, str):
        thresholds = 0.5 if pascal else _COCO_THRESHOLDS
    chosen: tuple[float, ...] = tuple(np.sort(np.atleast_1d(thresholds)).tolist())
    if len(set(chosen)) < len(chosen) or len(chosen) > MOST_THRESHOLDS:
        raise InputError(f"iou_thresholds takes up to {MOST_THRESHOLDS} numbers, each once.")
    if area_bounds is not None and (len(area_bounds) != 2 or area_bounds[0] >= area_bounds[1]):
        raise InputError(f"area_bounds takes two ascending areas, not {list(area_bounds)}.")
    limit = most_detections(max_dets, protocol)
    mean = MeanOfClasses(Reading(protocol, chosen, limit, size), of)
    matching = Matching(pascal, iou_type, chosen, limit, None if area_bounds is None else tuple(area_bounds))
    return Measure(matching, mean, per_unit=mean.per_image)


def most_detections(max_dets: int | str, protocol: Protocol) -> int:
    if isinstance(max_dets, int):
        return min(max_dets, NO_LIMIT)
    return 100 if protocol == "coco" else NO_LIMIT


def _described(formula: str, use: str, objects: str = "objects") -> dict[str, Any]:
    return {**_COMMON, "formula": formula, "use": use, "undefined": f"when the truth has no {objects}"}


@TASK.metric(
    name="map",
    **_described(
        "the mean, over classes and IoU thresholds, of the interpolated precision at 101 recalls",
        "The headline number of a detector. It rewards both ranking and tight boxes.",
    ),
)
def mean_average_precision(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
) -> Measure:
    """Mean average precision, over the classes that have objects."""
    return _measure(Reading.precisions, protocol, iou_type, iou_thresholds, max_dets)


@TASK.metric(
    **_described("map at the one IoU threshold 0.5", "When finding an object matters more than outlining it.")
)
def map50(
    *, protocol: ProtocolOption = "coco", iou_type: IouTypeOption = "bbox", max_dets: MaxDets = "auto"
) -> Measure:
    """Mean average precision at an IoU of 0.5."""
    return _measure(Reading.precisions, protocol, iou_type, 0.5, max_dets)


@TASK.metric(**_described("map at the one IoU threshold 0.75", "When boxes or masks must be tight."))
def map75(
    *, protocol: ProtocolOption = "coco", iou_type: IouTypeOption = "bbox", max_dets: MaxDets = "auto"
) -> Measure:
    """Mean average precision at an IoU of 0.75."""
    return _measure(Reading.precisions, protocol, iou_type, 0.75, max_dets)


@TASK.metric(
    **_described(
        "map with only areas up to 32²", "To see how well small objects are detected.", "small objects"
    )
)
def map_small(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
) -> Measure:
    """Mean average precision on small objects."""
    return _measure(Reading.precisions, protocol, iou_type, iou_thresholds, max_dets, "small", area_bounds)


@TASK.metric(
    **_described(
        "map with only areas from 32² to 96²",
        "To see how well medium objects are detected.",
        "medium objects",
    )
)
def map_medium(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
) -> Measure:
    """Mean average precision on medium objects."""
    return _measure(Reading.precisions, protocol, iou_type, iou_thresholds, max_dets, "medium", area_bounds)


@TASK.metric(
    **_described(
        "map with only areas from 96² up", "To see how well large objects are detected.", "large objects"
    )
)
def map_large(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
) -> Measure:
    """Mean average precision on large objects."""
    return _measure(Reading.precisions, protocol, iou_type, iou_thresholds, max_dets, "large", area_bounds)


@TASK.metric(
    **_described(
        "the mean, over classes and IoU thresholds, of the share of objects that are found",
        "For proposals, or when a miss costs more than a false alarm.",
    )
)
def mar(
    *,
    k: Annotated[int, Help("How many detections of a class count in an image.", at_least=1)] = 100,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
) -> Measure:
    """Mean average recall, with the k best detections of each class in each image."""
    return _measure(Reading.recalls, protocol, iou_type, iou_thresholds, k)


@TASK.metric(
    **_described("mar with only areas up to 32²", "To see how many small objects are found.", "small objects")
)
def mar_small(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
) -> Measure:
    """Mean average recall on small objects."""
    return _measure(Reading.recalls, protocol, iou_type, iou_thresholds, max_dets, "small", area_bounds)


@TASK.metric(
    **_described(
        "mar with only areas from 32² to 96²", "To see how many medium objects are found.", "medium objects"
    )
)
def mar_medium(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
) -> Measure:
    """Mean average recall on medium objects."""
    return _measure(Reading.recalls, protocol, iou_type, iou_thresholds, max_dets, "medium", area_bounds)


@TASK.metric(
    **_described(
        "mar with only areas from 96² up", "To see how many large objects are found.", "large objects"
    )
)
def mar_large(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
) -> Measure:
    """Mean average recall on large objects."""
    return _measure(Reading.recalls, protocol, iou_type, iou_thresholds, max_dets, "large", area_bounds)
