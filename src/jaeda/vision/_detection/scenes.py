"""The task's batch: the two sides, paired by image and by class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaeda._kernels.detection import group
from jaeda.core.arrays import as_labels
from jaeda.core.errors import InputError, warn
from jaeda.core.inputs import Batch, Inputs
from jaeda.core.rows import Array
from jaeda.vision._class_names import read_class_names
from jaeda.vision._detection.objects import Objects
from jaeda.vision._detection.pairing import of_one_kind, pair_classes, pair_images
from jaeda.vision._detection.reading import read_sides

_SAMPLE = 200


class Side(NamedTuple):
    """Image i has the objects `order[offsets[i]:offsets[i + 1]]`."""

    objects: Objects
    images: Array
    """Where each of the objects' own images is among the batch's, or -1."""

    labels: Array
    """Each object's index in the batch's classes."""

    offsets: Array
    order: Array

    @classmethod
    def of(cls, objects: Objects, images: Array, labels: Array, size: int) -> "Side":
        return cls(objects, images, labels, *group(objects.owners, images, size))


@dataclass(kw_only=True, slots=True)
class Scenes(Batch):
    truth: Side
    pred: Side
    classes: Sequence[Any]

    def shapes(self) -> Array:
        """Each image's height and width by the truth, or else by the prediction; zeros if neither says."""
        shapes = np.zeros((self.size, 2), np.int64)
        for side in (self.pred, self.truth):
            if (own := side.objects.shapes) is not None:
                known = own.all(axis=1) & (side.images >= 0)
                shapes[side.images[known]] = own[known]
        return shapes

    def digests(self) -> Array:
        from hashlib import blake2b

        # A false positive leaves only its score in the rows, wherever it lies.
        hashes = [blake2b(digest_size=8) for _ in range(self.size)]
        for side in (self.truth, self.pred):
            boxes = side.objects.boxes[side.order] + 0.0
            for digest, part in zip(hashes, np.split(boxes, side.offsets[1:-1]), strict=True):
                digest.update(part.tobytes())
        return np.frombuffer(b"".join(digest.digest() for digest in hashes), np.int64)


def intake(inputs: Inputs) -> Iterator[Scenes]:
    truth, pred = read_sides(inputs)
    if truth.in_pixels != pred.in_pixels and len(truth.owners) and len(pred.owners):
        raise InputError(
            f"{truth.source} holds shares of the image, and {pred.source} pixels. Give --images."
        )
    names = read_class_names(inputs.keywords["class_names"]) if "class_names" in inputs.keywords else None
    classes, recoding = pair_classes(truth, pred, names)
    ids, images = pair_images(truth, pred, "images" in inputs.keywords)
    size = len(ids)
    scenes = Scenes(
        size=size,
        ids=as_labels(of_one_kind(ids), f"the image ids of {truth.source}") if truth.has_ids else None,
        columns=truth.columns,
        truth=Side.of(truth, np.arange(len(truth.images), dtype=np.int32), truth.labels, size),
        pred=Side.of(pred, images, recoding.take(pred.labels), size),
        classes=classes,
    )
    _warn_if_scaled_apart(truth, pred)
    if isinstance(inputs.pred, Path):  # A batch in memory is too small a sample.
        _warn_if_partial(scenes)
    yield scenes


def _warn_if_scaled_apart(truth: Objects, pred: Objects) -> None:
    """Shares of the image against pixels would score 0."""
    for shares, pixels in ((truth, pred), (pred, truth)):
        if (
            0 < shares.boxes[:_SAMPLE].max(initial=0) < 2
            and pixels.boxes[:_SAMPLE].max(initial=0) >= 8
            and shares.boxes.max() < 2
            and (shares.boxes % 1).any()
        ):
            warn(
                f"The boxes of {shares.source} seem to be shares of the image, "
                f"and those of {pixels.source} pixels."
            )


def _warn_if_partial(scenes: Scenes) -> None:
    """Pascal VOC keeps every split's annotations in one folder, and a run may have been cut short."""
    occupied = np.diff(scenes.truth.offsets) > 0
    missed, total = np.count_nonzero(occupied & (np.diff(scenes.pred.offsets) == 0)), occupied.sum()
    if len(scenes.pred.order) and missed >= max(10, total / 3):
        warn(
            f"{scenes.pred.objects.source} has no detections on {missed:,} of the {total:,} images "
            "with objects, which count as missed. If it covers one split, cut the truth to that."
        )
