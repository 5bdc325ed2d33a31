"""Reads Ultralytics YOLO labels: `class cx cy w h [score]`, or a polygon, as shares of the image's size."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.rows import Array
from jaeda.vision._detection.folders import Lines, is_number
from jaeda.vision._detection.masks import as_json
from jaeda.vision._detection.objects import Masks, Objects, as_shapes, as_xywh, coded

_FARTHEST = 0.5
"""How far outside the image a share may lie. Pixels would lie much farther."""


def looks_like_yolo(lines: Lines) -> bool:
    """True if the classes are numbers and the rest are too small to be pixels."""
    sample = lines.words[:200]
    return all(all(map(is_number, words)) and max(map(float, words[1:5]), default=0) < 2 for words in sample)


def read_yolo(
    source: Path, lines: Lines, scored: bool, sizes: Mapping[str, tuple[Any, Any]] | None
) -> Objects:
    """With `sizes`, each stem's height and width, the boxes are in pixels."""
    counts = np.array([len(words) - 1 - scored for words in lines.words], np.int64)
    if (odd := (counts < 4) | (counts % 2 == 1)).any():
        index = int(odd.argmax())
        hint = "Save predictions with save_conf=True; or are" if scored else "Are"
        raise InputError(
            f"{lines.place(index)}: expected 'class cx cy w h{' score' * scored}' or a polygon, not "
            f"{quoted(' '.join(lines.words[index]))}."
            + f" {hint} truth and prediction swapped?"
            * bool(counts[index] == (3 if scored else 5))
        )
    numbers = lines.numbers_of([words[:1] for words in lines.words])
    if (odd := (numbers < 0) | (numbers % 1 != 0)).any():
        index = int(odd.argmax())
        raise InputError(
            f"{lines.place(index)}: the class {quoted(lines.words[index][0])} is not a whole number."
        )
    shares = lines.numbers_of([words[1 : len(words) - scored] for words in lines.words])
    starts = np.cumsum(counts) - counts
    if (odd := np.abs(shares - 0.5) > 0.5 + _FARTHEST).any():
        index = int(np.searchsorted(starts, odd.argmax(), "right")) - 1
        raise InputError(
            f"{lines.place(index)}: YOLO coordinates are shares of the image, from 0 to 1, not "
            f"{shares[odd][0]:g}. For boxes in pixels, use --format voc."
        )
    shapes = None if sizes is None else _shapes(source, lines, sizes)
    points = shares.reshape(-1, 2)
    if shapes is not None:
        points = points * np.repeat(shapes[lines.owners, ::-1], counts // 2, axis=0)
    boxes = _boxes(points, starts // 2, counts > 4, lines)
    _check_order(source, shares, starts[counts == 4], scored)
    classes, labels = coded([int(number) for number in numbers.tolist()])

    def masks() -> Masks:
        if shapes is None:
            raise InputError(f"Drawing the polygons of {source} needs the images' sizes: give --images.")
        outlines = np.split(points.ravel(), starts[1:])
        return Masks.of(
            [as_json([each.tolist()], str(source)) if len(each) > 4 else b"" for each in outlines]
        )

    return Objects(
        source=str(source),
        format="yolo",
        place=lines.place,
        images=lines.stems,
        owners=lines.owners,
        classes=classes,
        labels=labels,
        boxes=boxes,
        scores=lines.numbers_of([words[-1:] for words in lines.words]) if scored else None,
        masks=masks if (counts > 4).any() else None,
        shapes=shapes,
        in_pixels=shapes is not None,
    )


def _shapes(source: Path, lines: Lines, sizes: Mapping[str, tuple[Any, Any]]) -> Array:
    if unknown := [stem for stem in lines.stems if stem not in sizes]:
        raise InputError(f"{source} has labels for {listing(unknown, 3)}, but there is no such image.")
    shapes = as_shapes([sizes[stem] for stem in lines.stems], lambda index: str(lines.paths[index]))
    if not (known := shapes.all(axis=1)).all():
        raise InputError(f"{lines.paths[known.argmin()]} needs the size of its image: give --images.")
    return shapes


def _boxes(points: Array, starts: Array, is_polygon: Array, lines: Lines) -> Array:
    boxes = np.hstack([points[starts], points[starts + 1]])
    if is_polygon.any():
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        boxes[is_polygon] = np.hstack([(low + high) / 2, high - low])[is_polygon]
        if set(np.diff(starts, append=len(points)).tolist()) == {4}:
            warn(
                f"{lines.paths[0].parent} seems to hold rotated boxes. "
                "They are read as polygons of four corners."
            )
    return as_xywh(boxes, "cxcywh", lines.place)


def _check_order(source: Path, shares: Array, starts: Array, scored: bool) -> None:
    """Columns in another order are all shares too, but their boxes do not stay inside the image."""
    boxes = shares[starts[:, np.newaxis] + np.arange(4)]
    outside = np.count_nonzero((np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 > 0.6).any(axis=1))
    if 5 * outside > len(boxes):
        warn(
            f"{source}: {outside:,} of {len(boxes):,} boxes reach far outside the image. "
            f"Check that the lines are 'class cx cy w h{' score' * scored}'."
        )
