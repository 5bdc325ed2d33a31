"""Mean average precision and mean average recall."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Concatenate, Literal

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Rows
from jaeda.core.task import MetricFunction, Options
from jaeda.vision._detection.curves import MeanOfClasses, PerClass, Protocol, Reading
from jaeda.vision._detection.matching import COCO_AREAS, MOST_THRESHOLDS, NO_LIMIT, IouType, Matching, Size
from jaeda.vision._detection.objects import BoxFormat
from jaeda.vision._detection.task import TASK

__all__ = [
    "map",
    "map50",
    "map75",
    "map_large",
    "map_medium",
    "map_small",
    "mar",
    "mar_large",
    "mar_medium",
    "mar_small",
]

Of = Callable[[Reading, Rows], PerClass]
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
    of: Of,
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
    return Measure(matching, mean, biased_upward=of is Reading.precisions, per_unit=mean.per_image)


def most_detections(max_dets: int | str, protocol: Protocol) -> int:
    if isinstance(max_dets, int):
        return min(max_dets, NO_LIMIT)
    return 100 if protocol == "coco" else NO_LIMIT


def _described(formula: str, use: str, objects: str = "objects") -> dict[str, Any]:
    return {**_COMMON, "formula": formula, "use": use, "undefined": f"when the truth has no {objects}"}


@TASK.metric(
    **_described(
        "the mean, over classes and IoU thresholds, of the interpolated precision at 101 recalls",
        "The headline number of a detector. It rewards both ranking and tight boxes.",
    ),
)
def map(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    box_format: BoxFormat = "xyxy",
    class_names: Any = None,
) -> Measure:
    """Mean average precision, over the classes that have objects."""
    return _measure(Reading.precisions, protocol, iou_type, iou_thresholds, max_dets)


@TASK.metric(
    **_described("map at the one IoU threshold 0.5", "When finding an object matters more than outlining it.")
)
def map50(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    max_dets: MaxDets = "auto",
    box_format: BoxFormat = "xyxy",
    class_names: Any = None,
) -> Measure:
    """Mean average precision at an IoU of 0.5."""
    return _measure(Reading.precisions, protocol, iou_type, 0.5, max_dets)


@TASK.metric(**_described("map at the one IoU threshold 0.75", "When boxes or masks must be tight."))
def map75(
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    max_dets: MaxDets = "auto",
    box_format: BoxFormat = "xyxy",
    class_names: Any = None,
) -> Measure:
    """Mean average precision at an IoU of 0.75."""
    return _measure(Reading.precisions, protocol, iou_type, 0.75, max_dets)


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
    box_format: BoxFormat = "xyxy",
    class_names: Any = None,
) -> Measure:
    """Mean average recall, with the k best detections of each class in each image."""
    return _measure(Reading.recalls, protocol, iou_type, iou_thresholds, k)


def _by_size(
    of: Of,
    size: Size,
    /,
    *,
    protocol: ProtocolOption = "coco",
    iou_type: IouTypeOption = "bbox",
    iou_thresholds: Thresholds = "auto",
    max_dets: MaxDets = "auto",
    area_bounds: AreaBounds = COCO_AREAS,
    box_format: BoxFormat = "xyxy",
    class_names: Any = None,
) -> Measure:
    return _measure(of, protocol, iou_type, iou_thresholds, max_dets, size, area_bounds)


def _sized(
    build: Callable[Concatenate[Of, Size, Options], Measure], mean: Literal["map", "mar"], size: Size
) -> MetricFunction[Options]:
    """Registers `map` or `mar` on the objects of one size."""
    of, noun = (Reading.precisions, "precision") if mean == "map" else (Reading.recalls, "recall")
    bound: Callable[Options, Measure] = partial(build, of, size)
    vars(bound).update(
        __name__=f"{mean}_{size}",
        __qualname__=f"{mean}_{size}",
        __module__=__name__,
        __doc__=f"Mean average {noun} on {size} objects.",
        __annotations__={name: hint for name, hint in build.__annotations__.items() if name != "of"},
    )
    areas = {"small": "up to 32²", "medium": "from 32² to 96²", "large": "from 96² up"}[size]
    use = f"To see how well {size} objects are found."
    return TASK.metric(**_described(f"{mean} with only areas {areas}", use, f"{size} objects"))(bound)


map_small = _sized(_by_size, "map", "small")
map_medium = _sized(_by_size, "map", "medium")
map_large = _sized(_by_size, "map", "large")
mar_small = _sized(_by_size, "mar", "small")
mar_medium = _sized(_by_size, "mar", "medium")
mar_large = _sized(_by_size, "mar", "large")
