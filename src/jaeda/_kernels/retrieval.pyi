import numpy as np
from numpy.typing import NDArray

_Int32 = NDArray[np.int32]
_Int64 = NDArray[np.int64]
_Float = NDArray[np.float64]

# Items are integers if `text` is empty. Otherwise each is where an id starts in `text`, which holds C strings
# and ends in eight zero bytes. `offsets` may be a slice; `scores` then cover only that slice's records.

def scan_trec(
    text: NDArray[np.uint8], columns: int, /
) -> tuple[list[bytes], _Int32, _Int64, _Int64, bytes, _Float, _Int32, int, bool, int, bytes]:
    """The fields of `Columns` in trec.hpp."""

def last_stretch(text: NDArray[np.uint8], /) -> int:
    """Where the closing lines of one query start, or 0 if all the finished lines are that query's."""

def stretches(keys: _Int64, start: int, previous: int, /) -> tuple[_Int64, _Int64]:
    """The places, counted from `start`, where a key differs from the one before; and the keys there."""

def encode(keys: _Int64, codes: _Int32, /) -> _Int64:
    """The distinct keys in order of appearance. Writes each key's place among them."""

def find(known: _Int64, keys: _Int64, places: _Int32, /) -> None:
    """Writes each key's place among the distinct known ones, or -1."""

def group(codes: _Int32, count: int, order: _Int64, /) -> _Int64:
    """Writes the stable order of the codes, and returns the offsets of each code's records in it."""

def rank_judged(
    offsets: _Int64,
    items: _Int64,
    text: bytes,
    scores: _Float,
    units: _Int32,
    judged_offsets: _Int64,
    judged_items: _Int64,
    judged_text: bytes,
    ranks: _Int32,
    /,
) -> int:
    """Writes the rank, or 0, that each list gives the judged items of its unit (-1: it has none).

    With no scores the lists are in order. Returns the first record that repeats an item of its list, or -1.
    """

def rank_order(offsets: _Int64, items: _Int64, text: bytes, scores: _Float, /) -> _Int64:
    """Each list's records by score, then by id as text, both descending. Empty if all the scores fall."""

def ascending(offsets: _Int64, ranks: _Int64, /) -> bool:
    """True if the ranks rise within each list."""

def repeats(offsets: _Int64, items: _Int64, text: bytes, /) -> _Int64:
    """A row for each record that repeats an item of its list: the item's first record, and this one."""

def found_in_order(offsets: _Int64, ranks: _Int32, /) -> tuple[_Int64, _Int64]:
    """The lists and the records whose rank is not 0, by list and then by rank."""
