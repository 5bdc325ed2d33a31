import numpy as np
from numpy.typing import NDArray

def draw_counts(size: int, seed: int, /) -> NDArray[np.float64]:
    """How often each of `size` units comes up in `size` draws."""

def weighted_totals(weights: NDArray[np.float64], rows: NDArray[np.float64], /) -> NDArray[np.float64]:
    """`weights @ rows`, where a weight of 0 also removes an infinite value."""
