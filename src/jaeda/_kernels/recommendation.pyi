import numpy as np
from numpy.typing import NDArray

_Offsets = NDArray[np.int64]
_Codes = NDArray[np.int32]
_Float = NDArray[np.float64]

def list_sums(offsets: _Offsets, codes: _Codes, values: _Float, /) -> _Float:
    """For each list, the sum of its items' values, which are one column."""

def pair_products(offsets: _Offsets, codes: _Codes, vectors: _Float, /) -> _Float:
    """For each list, the sum of its pairs' dot products. The vectors' length is a multiple of 8."""

def pair_jaccard(offsets: _Offsets, codes: _Codes, sets: NDArray[np.uint64], /) -> _Float:
    """For each list, the sum of its pairs' Jaccard distances. Two empty sets are at distance 0."""

def pair_differing_bits(offsets: _Offsets, codes: _Codes, sets: NDArray[np.uint64], /) -> _Float:
    """For each list, how many bits differ, summed over its pairs."""

def pair_differing_values(offsets: _Offsets, codes: _Codes, vectors: _Float, /) -> _Float:
    """For each list, how many values differ, summed over its pairs."""

def tally(codes: _Codes, items: int, /) -> NDArray[np.int64]:
    """How often each of `items` codes occurs."""
