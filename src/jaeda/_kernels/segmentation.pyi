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
