from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def count_pixels(
    truth: NDArray[Any], pred: NDArray[Any], skipped: Sequence[int], /
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Counts maps × pixels of integer labels, without the pixels whose true label is in `skipped`.

    Gives three tables:
    - for each map, how many rows it has in the other two;
    - for each pair of labels, truth × 2³² + prediction mod 2³², and its pixels;
    - for each class, its label, true pixels, predicted pixels, and pixels that are both.

    Raises OverflowError if a label does not fit in 32 bits with a sign.
    """

def colour_runs(scanlines: NDArray[np.uint8], /) -> NDArray[np.int32]:
    """From an 8-bit RGB PNG's inflated scanlines: each run's end in the flat map, and R + 256 G + 256² B."""

def count_runs(truth: NDArray[np.int32], pred: NDArray[np.int32], /) -> NDArray[np.int64]:
    """From the runs of two maps: a row of the true id, the predicted id and their pixels, for each pair."""

def label_boxes(labels: NDArray[Any], /) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each label of a volume: the flat index of its first voxel, and its box as [starts, ends]."""

def surface_points(inside: NDArray[np.bool_], flat: bool, /) -> NDArray[np.int32]:
    """The indices, in order, of a region's voxels that have a face towards the outside or the border.

    If `flat`, the middle axis has no faces.
    """

def nearest_distances(
    queries: NDArray[np.int32], sites: NDArray[np.int32], spacing: Sequence[float], /
) -> NDArray[np.float64]:
    """From each query to the nearest site. Both are rows of three indices, in ascending order."""
