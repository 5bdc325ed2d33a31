import numpy as np
from numpy.typing import NDArray

from jaeda.core.rows import Array

def count_pairs(truth: Array, pred: Array, limit: int, /) -> tuple[NDArray[np.uint32], int] | None:
    """The square of counts of two int64, int32 or uint8 arrays, and m if the truth is all of range(m), or 0.

    None if a label is negative or not below `limit`, which should be a power of two.
    """

def split_scores(scores: Array, chosen: NDArray[np.uint8], into: Array, first: int, second: int, /) -> None:
    """Writes the chosen scores from `into[first]` on, and the others from `into[second]` on."""

def pairs_above(these: Array, those: Array, /) -> int:
    """The number of pairs in which the score from `these` is the greater. Both ascend."""

def count_below(scores: Array, limits: Array, or_equal: bool, /) -> NDArray[np.int64]:
    """For each limit, the number of scores below it. Both ascend."""

def rank_in_columns(scores: Array, limits: Array, /) -> NDArray[np.integer]:
    """For each limit, how many scores of its column are below it, and how many are at most it.

    Shaped (2, *limits.shape). A limit that is NaN costs little, and gets 0.
    """

class SortedRows:
    """The rows of each class from the highest score down. Empty masses are all 1.

    For each positive row: the number of negative rows whose score is higher (`above`) or at least as high
    (`reached`), and of positive rows whose score is at least as high (`found`).
    """

    def __init__(
        self,
        size: int,
        positive_rows: NDArray[np.int64],
        positive_masses: NDArray[np.float64],
        negative_rows: NDArray[np.int64],
        negative_masses: NDArray[np.float64],
        above: NDArray[np.int64],
        reached: NDArray[np.int64],
        found: NDArray[np.int64],
        /,
    ) -> None: ...
    def wrong_pairs(
        self, positive_weights: NDArray[np.float64], negative_weights: NDArray[np.float64], /
    ) -> tuple[float, float, float]:
        """The mass of the pairs in the wrong order, with ties as halves; of positives; and of negatives."""

    def precisions(
        self, positive_weights: NDArray[np.float64], negative_weights: NDArray[np.float64], /
    ) -> tuple[float, float, float]:
        """The sum over the positives of the precision at their score; their mass; and the negatives'."""
