import numpy as np
from numpy.typing import NDArray

_Offsets = NDArray[np.int64]
_Codes = NDArray[np.int32]
_Float = NDArray[np.float64]

def list_sums(offsets: _Offsets, codes: _Codes, values: _Float, /) -> _Float:
    """For each list, the sum of its items' values."""

def pair_products(offsets: _Offsets, codes: _Codes, vectors: _Float, /) -> _Float:
    """For each list, the sum of its pairs' dot products. The vectors' length is a multiple of 8."""

def pair_jaccard(offsets: _Offsets, codes: _Codes, sets: NDArray[np.uint64], /) -> _Float:
    """For each list, the sum of its pairs' Jaccard distances. Two empty sets are at distance 0."""

def sparse_products(
    offsets: _Offsets, codes: _Codes, starts: _Offsets, columns: _Codes, values: _Float, /
) -> _Float:
    """`pair_products` for the rows of a CSR matrix."""

def sparse_jaccard(offsets: _Offsets, codes: _Codes, starts: _Offsets, columns: _Codes, /) -> _Float:
    """`pair_jaccard` for the rows of a CSR matrix."""

def tally(codes: _Codes, items: int, /) -> NDArray[np.int64]:
    """How often each of `items` codes occurs."""

def rank_rows(
    scores: NDArray[np.float32] | _Float,
    tie_order: _Codes,
    hidden: tuple[_Codes, _Offsets, _Codes],
    judged: tuple[_Codes, _Offsets, _Codes],
    ranks: _Codes,
    top: NDArray[np.int64],
    lengths: NDArray[np.int64],
    /,
) -> int:
    """Writes each judged column's rank, each row's best columns (then -1), and how many columns it shows.

    `hidden` and `judged` are each row's list or -1, the lists' offsets, and their columns or -1. Of equal
    scores, the lower `tie_order` comes first. -inf also hides. Returns the first row with a NaN, or -1.
    """
