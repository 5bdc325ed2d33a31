from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

HIGHEST_ORDER: int
DIGIT: int
ALONE: int
STOP: int
DASH: int

def count_bleu(
    hypotheses: Sequence[str],
    references: Sequence[str],
    offsets: NDArray[np.int64],
    start: int,
    stop: int,
    tokenizer: str,
    roles: NDArray[np.uint8],
    counts: NDArray[np.int32],
    /,
) -> None:
    """Fills a column for each unit: the closest reference length, the n-grams by order, then the matches.

    Tokenisers other than 13a and none go by each code point's role; the last role holds for higher ones.
    """

def count_chrf(
    hypotheses: Sequence[str],
    references: Sequence[str],
    offsets: NDArray[np.int64],
    start: int,
    stop: int,
    char_order: int,
    keeps_spaces: bool,
    counts: NDArray[np.int32],
    /,
) -> None:
    """Fills `counts[k, order, reference]` with the hypothesis's n-grams, the reference's, and the matches."""
