import numpy as np
from numpy.typing import NDArray

BLOCK: int

def draw_counts(draws: NDArray[np.int64], seed: int, weights: NDArray[np.float64], /) -> None:
    """Fills `weights` with how often each unit comes up, given the draws from each `BLOCK` of units."""

def weighted_totals(weights: NDArray[np.float64], rows: NDArray[np.float64], /) -> NDArray[np.float64]:
    """`weights @ rows`, where a weight of 0 also removes an infinite value."""
