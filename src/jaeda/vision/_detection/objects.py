"""One side of the input as columns, whatever it was read from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from jaeda.core.arrays import Place
from jaeda.core.errors import InputError, nearest, quoted, sentence_case
from jaeda.core.rows import Array

BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh"]
BOX_FORMATS = get_args(BoxFormat)
CROWD, DIFFICULT = 1, 2
MOST_PIXELS = 2**31 - 1


class Masks(NamedTuple):
    """Masks stay as COCO's JSON until they are compared. An object without one starts at -1."""

    text: Array
    starts: Array

    @classmethod
    def of(cls, pieces: Sequence[bytes]) -> "Masks":
        """From each object's JSON, which is empty if it has no mask."""
        lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
        starts = np.where(lengths, np.cumsum(lengths) - lengths, -1)
        return cls(np.frombuffer(b"".join(pieces), np.uint8), starts)


@dataclass(kw_only=True)
class Objects:
    """The true objects, or the detections."""

    source: str
    format: Literal["coco", "voc", "yolo", "list", "dict"]
    place: Place

    images: Sequence[Any]
    """Their ids; a range if they have none. An image without objects may be among them."""

    owners: Array
    """Each object's index in `images`, as int32."""

    classes: Sequence[Any]
    labels: Array
    """Each object's index in `classes`, as int32."""

    boxes: Array
    """x, y, width and height. NaN where there is only a mask."""

    boxless: bool = False
    """True if some box is NaN."""

    scores: "Array | None" = None
    areas: "Array | None" = None
    """NaN where none is stated."""

    flags: "Array | None" = None
    masks: Callable[[], Masks] | None = None
    shapes: "Array | None" = None
    """Each image's height and width, or zeros."""

    in_pixels: bool = True
    stems: Callable[[], Sequence[str | None]] | None = None
    """The name of each image's file without its suffix, if that is not its id."""

    class_names: Mapping[Any, str] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)

    @property
    def has_ids(self) -> bool:
        return not isinstance(self.images, range)


def coded(values: Sequence[Any]) -> tuple[list[Any], Array]:
    """The distinct values in the order that they come, and the index of each value."""
    index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return list(index), np.fromiter(map(index.__getitem__, values), np.int32, len(values))


def owners_of(counts: "Sequence[int] | Array") -> Array:
    return np.repeat(np.arange(len(counts), dtype=np.int32), np.asarray(counts, np.int64))


def as_xywh(boxes: Array, box_format: str, place: Place, *, settable: bool = True) -> Array:
    """A float64 copy of n × 4 boxes. A side may be 0, but not negative."""
    if box_format not in BOX_FORMATS:
        raise InputError(
            f"There is no box_format {quoted(box_format)}. {nearest(str(box_format), BOX_FORMATS)}"
        )
    xywh = np.array(boxes, np.float64, order="C")
    for corner, side in ((xywh[:, 0], xywh[:, 2]), (xywh[:, 1], xywh[:, 3])):
        if box_format == "xyxy":
            side -= corner
        elif box_format == "cxcywh":
            corner -= side / 2
    if (negative := (xywh[:, 2] < 0) | (xywh[:, 3] < 0)).any():
        index = int(negative.argmax())
        hint = " If it is x, y, width and height, set box_format (--box-format) to xywh."
        raise InputError(
            f"{sentence_case(place(index))}: the {box_format} box {boxes[index].tolist()} "
            "has a negative width or height." + hint * (settable and box_format == "xyxy")
        )
    return xywh


def as_shapes(sizes: Sequence[tuple[Any, Any]], place: Place) -> Array:
    """Heights and widths as they were declared. One that is absent, or no number, is 0."""
    try:
        shapes = np.array(sizes, np.float64).reshape(len(sizes), 2)
    except (TypeError, ValueError, OverflowError):
        shapes = np.array([[_side(side) for side in size] for size in sizes])
    shapes = np.where(shapes > 0, np.minimum(shapes, 1e18), 0)
    if (large := np.maximum(shapes, 1).prod(axis=1) > MOST_PIXELS).any():
        index = int(large.argmax())
        height, width = map(quoted, sizes[index])
        raise InputError(
            f"{sentence_case(place(index))}: the image is {height} high and {width} wide, "
            f"past the limit of {MOST_PIXELS:,} pixels."
        )
    return shapes.astype(np.int64)


def _side(value: Any) -> float:
    try:
        return float(str(value))
    except ValueError:
        return 0.0
