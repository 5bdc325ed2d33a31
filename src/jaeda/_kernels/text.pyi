from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

LONGEST: int
"""The most characters that a kernel takes in one text."""

def survey(items: Sequence[Any], /) -> tuple[NDArray[np.int64], int]:
    """Each item's length, or -1 if it is not a str; and a bound on the code points: 0x7f to 0x10ffff."""

def flatten(groups: Sequence[Any], /) -> tuple[list[Any], NDArray[np.int64]]:
    """The members of each list or tuple but None, and any other item itself; and each group's offset."""

def containing(
    texts: Sequence[str], start: int, stop: int, sought: NDArray[np.bool_], /
) -> NDArray[np.int64]:
    """The indices of the texts with a sought code point. The table's last entry holds for all higher ones."""

def digests(texts: Sequence[str], start: int, stop: int, /) -> NDArray[np.uint64]:
    """A hash of each text, the same in every process."""
