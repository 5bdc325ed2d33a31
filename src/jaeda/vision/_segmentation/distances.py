"""The distances between the true and the predicted surface of each class in one label map."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaeda._kernels.segmentation import label_boxes, nearest_distances, surface_points
from jaeda.core.rows import Array
from jaeda.core.threads import Item, Outcome, parallel_map

_VOXELS_WORTH_A_THREAD, _POINTS_WORTH_A_THREAD = 1 << 18, 1 << 12


class SurfaceGaps(NamedTuple):
    """For each point of one surface, the distance to the other. Infinite if there is no other."""

    from_truth: Array
    from_pred: Array


class SurfacePair:
    """Two maps of one shape in C order, with two or three axes."""

    def __init__(self, truth: Array, pred: Array, spacing: Sequence[float], ignored: Sequence[int]) -> None:
        self._is_flat, self._ignored = truth.ndim == 2, ignored
        # An image's rows become the planes of a volume, which the search sweeps through.
        self._maps = (truth[:, np.newaxis], pred[:, np.newaxis]) if self._is_flat else (truth, pred)
        self._spacing = (spacing[0], 1.0, spacing[1]) if self._is_flat else tuple(spacing)
        self._is_large = truth.size >= _VOXELS_WORTH_A_THREAD
        self._boxes = _both(_boxes_of, self._maps, self._is_large)
        self.labels = sorted(self._boxes[0].keys() | self._boxes[1].keys())

    def gaps(self, region: Sequence[int]) -> SurfaceGaps:
        truth, pred = _both(lambda side: self._surface(side, region), (0, 1), self._is_large)
        directions, many = [(truth, pred), (pred, truth)], len(truth) + len(pred) >= _POINTS_WORTH_A_THREAD
        return SurfaceGaps(*_both(lambda ends: nearest_distances(*ends, self._spacing), directions, many))

    def _surface(self, side: int, region: Sequence[int]) -> Array:
        """Only the box around the region's labels is looked at."""
        if not (met := [label for label in region if label in self._boxes[side]]):
            return np.zeros((0, 3), np.int32)
        boxes = np.array([self._boxes[side][label] for label in met])
        start, end = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        box = tuple(map(slice, start, end))
        inside = self._maps[side][box] == met[0]
        for label in met[1:]:
            inside |= self._maps[side][box] == label
        for void in self._ignored if side else ():
            if void in self._boxes[0]:
                inside &= self._maps[0][box] != void
        points = surface_points(np.ascontiguousarray(inside), self._is_flat)
        points += start.astype(np.int32)
        return points


def _both(work: Callable[[Item], Outcome], sides: Sequence[Item], at_once: bool) -> list[Outcome]:
    return parallel_map(work, sides) if at_once else [work(side) for side in sides]


def _boxes_of(labels: Array) -> Mapping[int, Array]:
    firsts, boxes = label_boxes(labels)
    return dict(zip(labels.ravel()[firsts].tolist(), boxes, strict=True))
