from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def code_tags(
    sentences: Sequence[Any], names: list[str], /
) -> tuple[NDArray[np.uint16], NDArray[np.int64]] | None:
    """Each tag's index in `names`, to which new tags are added, and the sentences' offsets.

    None if a sentence is not a list or a tuple, a tag is not text, or there are over 65,536 names.
    """

def count_entities(
    truth: NDArray[np.uint16],
    pred: NDArray[np.uint16],
    offsets: NDArray[np.int64],
    prefixes: NDArray[np.uint8],
    types: NDArray[np.int32],
    rules: NDArray[np.uint8],
    /,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """How many types each sentence has, and for each of those: type, true, predicted and correct entities.

    Tag 0 is the outside tag. `rules[prefix before, prefix, same type]` has the bit 1 if an entity starts
    there, 2 if one continues, and 4 if one that stops there counts.
    """
