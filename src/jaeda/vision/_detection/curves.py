"""From matches to each class's average precision and recall, under any weights on the images."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from jaeda._kernels.detection import Curves, Ranking
from jaeda.core.measure import Scorer, Weights
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map
from jaeda.vision._detection.matching import SIZES, Size, cuts

Protocol: TypeAlias = Literal["coco", "voc07", "voc12"]
PerClass: TypeAlias = Callable[[Weights], Array]

STEPS: dict[Protocol, int] = {"coco": 100, "voc07": 10, "voc12": 0}
"""How many steps lie between the recalls at which precision is read; 0 for every recall."""

_DETECTIONS_A_JOB = 65_536


@dataclass(frozen=True)
class Labels:
    """Codes into `names` for the objects and the detections; -1 for a detection of no such class."""

    names: Sequence[Any]
    objects: Array
    detections: Array


def labels_of(rows: Rows) -> Labels:
    def make() -> Labels:
        objects, detections = rows["objects"]["label"], rows["detections"]["label"]
        if objects.names == detections.names:
            return Labels(objects.names, objects.codes, detections.codes)
        index = {name: code for code, name in enumerate(objects.names)}
        recoding = np.array([index.get(name, -1) for name in detections.names], np.int32)
        return Labels(objects.names, objects.codes, recoding.take(detections.codes))

    return rows.cached(Labels, make)


def _owners(rows: Rows, column: str) -> Array:
    owners: Array = rows.cached((_owners, column), rows[column].owners)
    return owners


def _class_sums(labels: Array, images: Array, values: "Array | None", classes: int) -> PerClass:
    labels = labels.astype(np.intp)

    def sums(weights: Weights) -> Array:
        times = values if weights is None else weights.take(images)
        if weights is not None and values is not None:
            times = times * values
        return np.bincount(labels, times, classes).astype(np.float64, copy=False)

    return sums


def count_objects(rows: Rows, size: Size) -> PerClass:
    def make() -> PerClass:
        labels, counted = labels_of(rows), np.flatnonzero(rows["objects"]["sizes"] & 1 << SIZES.index(size))
        sums = _class_sums(
            labels.objects[counted], _owners(rows, "objects")[counted], None, len(labels.names)
        )
        plain = sums(None)
        return lambda weights: plain if weights is None else sums(weights)

    return rows.cached((count_objects, size), make)


def _ranked(rows: Rows, max_dets: int) -> tuple[Ranking, Sequence[tuple[int, int]]]:
    """The detections in order, and the runs of classes that share out the work on them."""
    labels, detections, matches = labels_of(rows), rows["detections"], rows["matches"]
    ranking = Ranking(
        *(detections.offsets, labels.detections, detections["score"], detections["sizes"]),
        *(matches.offsets, matches["position"], matches["hits"], matches["ignored"]),
        len(labels.names),
        max_dets,
    )
    starts = ranking.starts()
    runs = cuts(starts, _DETECTIONS_A_JOB)
    parallel_map(lambda run: ranking.sort(*run), _largest_first(runs, starts))
    return ranking, runs


def _largest_first(runs: Sequence[tuple[int, int]], starts: Array) -> list[tuple[int, int]]:
    return sorted(runs, key=lambda run: starts[run[0]] - starts[run[1]])


def mean_of_classes(values: Array) -> float:
    """Classes without objects are NaN, and left out. The sum is exact, so their order does not matter."""
    present = values[values == values].tolist()
    return math.fsum(present) / len(present) if present else math.nan


@dataclass(frozen=True)
class Reading:
    """What one metric reads from the rows."""

    protocol: Protocol
    thresholds: tuple[float, ...]
    max_dets: int
    size: Size

    def _bits(self, rows: Rows) -> list[int]:
        return [rows.facts["iou_thresholds"].index(threshold) for threshold in self.thresholds]

    def _curves(self, rows: Rows) -> Sequence[tuple[slice, Curves]]:
        def make() -> Sequence[tuple[slice, Curves]]:
            ranking, runs = rows.cached((_ranked, self.max_dets), lambda: _ranked(rows, self.max_dets))
            shared = (ranking, SIZES.index(self.size), len(rows.facts["iou_thresholds"]))
            return parallel_map(lambda run: (slice(*run), Curves(*shared, *run)), runs)

        return rows.cached((Curves, self.max_dets, self.size), make)

    def precisions(self, rows: Rows) -> PerClass:
        """Each class's AP, averaged over the thresholds."""
        curves, count, bits = self._curves(rows), count_objects(rows, self.size), self._bits(rows)
        steps = STEPS[self.protocol]

        def per_class(weights: Weights) -> Array:
            objects = count(weights)
            areas = np.empty((len(objects), len(bits)))
            for classes, part in curves:
                areas[classes] = part.measure(weights, objects[classes], bits, steps, False)[0]
            return areas.sum(axis=1) / len(bits)  # type: ignore[no-any-return]

        return per_class

    def sampled(self, rows: Rows, steps: int) -> Array:
        """The interpolated precision at each recall, as classes × thresholds × recalls."""
        objects, bits = count_objects(rows, self.size)(None), self._bits(rows)
        samples = np.empty((len(objects), len(bits), steps + 1))
        for classes, part in self._curves(rows):
            samples[classes] = part.measure(None, objects[classes], bits, steps, True)[1]
        return samples

    def recalls(self, rows: Rows) -> PerClass:
        """The share of each class's objects that are found, averaged over the thresholds."""
        labels, matches, count = labels_of(rows), rows["matches"], count_objects(rows, self.size)
        hits = matches["hits"][:, SIZES.index(self.size)] & np.uint32(
            sum(1 << bit for bit in self._bits(rows))
        )
        found = np.flatnonzero((hits > 0) & (matches["rank"] < self.max_dets))
        images = _owners(rows, "matches")[found]
        classes = labels.detections[rows["detections"].offsets[images] + matches["position"][found]]
        sums = _class_sums(
            classes, images, np.bitwise_count(hits[found]).astype(np.float64), len(labels.names)
        )

        def per_class(weights: Weights) -> Array:
            objects = count(weights) * len(self.thresholds)
            return np.divide(sums(weights), objects, out=np.full(len(objects), np.nan), where=objects > 0)  # type: ignore[no-any-return]

        return per_class


@dataclass(frozen=True)
class MeanOfClasses:
    """A metric's `prepare`. The details ask it what it read."""

    reading: Reading
    of: Callable[[Reading, Rows], PerClass]

    def __call__(self, rows: Rows) -> Scorer:
        per_class = self.of(self.reading, rows)
        return lambda weights: mean_of_classes(per_class(weights))

    def per_image(self, rows: Rows) -> Array:
        """The same metric on each image alone."""
        cells, images = rows.cached(_cells_as_classes, lambda: _cells_as_classes(rows))
        values = self.of(self.reading, cells)(None)
        present = np.flatnonzero(values == values)
        totals, counts = (np.bincount(images[present], each, rows.size) for each in (values[present], None))
        return np.divide(totals, counts, out=np.full(rows.size, np.nan), where=counts > 0)  # type: ignore[no-any-return]


def _cells_as_classes(rows: Rows) -> tuple[Rows, Array]:
    """Rows in which each class of each image is a class of its own, and the image of each such class."""
    labels, stride = labels_of(rows), len(labels_of(rows).names) + 1
    cells, objects = np.unique(_owners(rows, "objects") * stride + labels.objects, return_inverse=True)
    keys = rows["detections"].owners() * stride + labels.detections
    found = np.searchsorted(cells, keys)
    detections = np.where(np.append(cells, -2)[found] == keys, found, -1).astype(np.int32)
    apart = Rows(rows.size, rows.columns, rows.facts)
    apart.cached(Labels, lambda: Labels(range(len(cells)), objects, detections))
    return apart, cells // stride
