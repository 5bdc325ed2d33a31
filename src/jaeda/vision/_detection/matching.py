"""The costly pass: which detection found which object, image by image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from jaeda._kernels.detection import Columns, Refusal, enclose_masks, match
from jaeda.core.additive import Summed
from jaeda.core.errors import InputError, sentence_case, warn
from jaeda.core.measure import Statistic
from jaeda.core.rows import Array, Coded, Ragged, Rows
from jaeda.core.threads import parallel_map, spans
from jaeda.vision._detection.objects import Masks, Objects
from jaeda.vision._detection.scenes import Scenes, Side

IouType: TypeAlias = Literal["bbox", "segm"]
Size: TypeAlias = Literal["all", "small", "medium", "large"]
SIZES: tuple[Size, ...] = ("all", "small", "medium", "large")
COCO_AREAS = (1024.0, 9216.0)
MOST_THRESHOLDS = 32
NO_LIMIT = 2**31 - 1

_BOXES_A_JOB, _MASKS_A_JOB = 32_768, 2048


@dataclass(frozen=True)
class Matching(Statistic):
    """Each image's objects, its detections, and those of them that matched something.

    `sizes` has a bit for each of SIZES in which the object or detection counts. `hits` and `ignored` have a
    column for each of SIZES, with a bit for each of the fact `iou_thresholds`. A class's detections stay
    together, best first; a match gives its `position` among the image's, and its `rank` within its class.
    """

    pascal: bool
    iou_type: IouType
    thresholds: tuple[float, ...]
    max_dets: int
    area_bounds: tuple[float, ...] | None = None

    order_matters = True

    def joined(self, other: Statistic) -> "Matching | None":
        # Thresholds are matched apart, and a detection never takes an object from a better one.
        if not isinstance(other, Matching) or (self.pascal, self.iou_type) != (other.pascal, other.iou_type):
            return None
        thresholds = tuple(sorted({*self.thresholds, *other.thresholds}))
        bounds = {self.area_bounds, other.area_bounds} - {None}
        if len(thresholds) > MOST_THRESHOLDS or len(bounds) > 1:
            return None
        max_dets = max(self.max_dets, other.max_dets)
        return replace(self, thresholds=thresholds, max_dets=max_dets, area_bounds=next(iter(bounds), None))

    def kept(self, rows: Rows) -> Rows:
        return rows

    def extract(self, batch: Scenes) -> Rows:
        return self.matched(batch)[0]

    def matched(self, batch: Scenes) -> tuple[Rows, Array]:
        """The rows, and each image's IoU summed over the hits at the first threshold."""
        sides = (batch.truth, batch.pred)
        if self.pascal or self.area_bounds:
            _require_pixels(
                batch.truth.objects, "Pascal VOC counts" if self.pascal else "Metrics by size count"
            )
        # Reading masks may tell the images' shapes, so it comes first.
        masks = [_masks(side.objects, self.iou_type) for side in sides]
        shapes = batch.shapes()
        (truth, objects), (pred, detections) = (
            _columns(side, each, shapes, self.iou_type) for side, each in zip(sides, masks, strict=True)
        )
        small, medium = self.area_bounds or COCO_AREAS
        limits = (0, math.inf, 0, small, small, medium, medium, math.inf)
        thresholds = [min(threshold, 1 - 1e-10) for threshold in self.thresholds]  # As pycocotools does.
        rules = (thresholds, limits, len(batch.classes), self.max_dets, self.pascal)

        def matched(images: tuple[int, int]) -> tuple[Array, ...]:
            return match(truth, pred, shapes, *rules, *images)

        step = _MASKS_A_JOB if self.iou_type == "segm" else _BOXES_A_JOB
        try:
            parts = parallel_map(matched, cuts(batch.truth.offsets + batch.pred.offsets, step))
        except Refusal as refusal:
            message, index, side = refusal.args
            raise InputError(f"{sentence_case(sides[side].objects.place(index))}: {message}.") from None
        counts, overlaps, positions, ranks, hits, ignored = map(np.concatenate, zip(*parts, strict=True))
        labels = [Coded(columns.pop("label"), batch.classes) for columns in (objects, detections)]
        columns = {
            "objects": Ragged(batch.truth.offsets, {"label": labels[0], "sizes": objects["sizes"]}),
            "detections": Ragged(batch.pred.offsets, {"label": labels[1], **detections}),
            "matches": Ragged.of(
                counts, {"position": positions, "rank": ranks, "hits": hits, "ignored": ignored}
            ),
        }
        return Rows(batch.size, columns, {"iou_thresholds": list(self.thresholds)}), overlaps


@dataclass(frozen=True)
class Overlaps(Summed):
    """Each image's number of hits, and their summed IoU."""

    matching: Matching

    def extract(self, batch: Scenes) -> Rows:
        rows, overlaps = self.matching.matched(batch)
        matches = rows["matches"]
        hits = np.bincount(matches.owners()[matches["hits"][:, 0] > 0], minlength=batch.size)
        return Rows(batch.size, {"iou": overlaps, "hits": hits})


def cuts(offsets: Array, step: int) -> Sequence[tuple[int, int]]:
    """Consecutive runs of groups, each with about `step` records."""
    inner = np.searchsorted(offsets, np.arange(step, offsets[-1], step)).tolist()
    return list(pairwise(sorted({0, *inner, len(offsets) - 1})))


def _require_pixels(truth: Objects, who_counts: str) -> None:
    if not truth.in_pixels:
        raise InputError(f"{who_counts} pixels, but YOLO labels are shares of the image. Give --images.")
    if 0 < truth.boxes.max(initial=0) <= 1 and (truth.boxes % 1).any():
        warn(f"{who_counts} pixels, but the boxes of {truth.source} seem to be shares of the image.")


def _masks(objects: Objects, iou_type: IouType) -> Masks:
    if objects.masks and (iou_type == "segm" or objects.boxless):
        return objects.masks()
    if iou_type == "segm" and len(objects.owners):
        raise InputError(f"{sentence_case(objects.source)} has no masks, which iou_type=segm compares.")
    return Masks.of(())


def _columns(side: Side, masks: Masks, shapes: Array, iou_type: IouType) -> tuple[Columns, dict[str, Array]]:
    """The side as the kernel takes it, and the arrays that matching will fill."""
    objects, size = side.objects, len(side.order)
    boxes, areas = objects.boxes, objects.areas
    if objects.boxless and iou_type == "bbox":
        boxes, areas = _boxed(side, masks, shapes)
    flags = objects.flags
    if flags is None and objects.scores is None:
        flags = np.zeros(len(boxes), np.uint8)
    starts = masks.starts if iou_type == "segm" else None
    filled: dict[str, Array] = {
        "label": np.empty(size, np.int32),
        "score": np.empty(size),
        "sizes": np.empty(size, np.uint8),
    }
    given = (side.offsets, side.order, side.labels, boxes, areas, objects.scores, flags, starts, masks.text)
    return Columns(*given, filled["label"], filled["score"], filled["sizes"]), filled


def _boxed(side: Side, masks: Masks, shapes: Array) -> tuple[Array, Array]:
    """Gives an object that has only a mask the box around it, and the mask's area."""
    objects = side.objects
    boxes = objects.boxes.copy()
    areas = np.full(len(boxes), np.nan) if objects.areas is None else objects.areas.copy()
    boxless = np.flatnonzero(np.isnan(boxes[:, 0]))

    def enclose(span: slice) -> None:
        these = boxless[span]
        try:
            own_shapes = shapes[side.images[objects.owners[these]]]
            boxes[these], mask_areas = enclose_masks(masks.text, masks.starts[these], own_shapes)
        except Refusal as refusal:
            message, index, _ = refusal.args
            raise InputError(f"{sentence_case(objects.place(int(these[index])))}: {message}.") from None
        areas[these] = np.where(np.isnan(areas[these]), mask_areas, areas[these])

    parallel_map(enclose, spans(len(boxless), _MASKS_A_JOB))
    return boxes, areas
