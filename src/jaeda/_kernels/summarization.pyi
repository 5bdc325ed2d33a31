from collections.abc import Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray

HIGHEST_ORDER: int
LETTER: int
ALONE: int

class Cutting(Enum):
    WORDS = 0
    CHARACTERS = 1
    SPACES = 2

class Stemmer(Enum):
    NONE = 0
    NLTK = 1
    ROUGE_155 = 2

class Kind(Enum):
    NGRAMS = 0
    LCS = 1
    UNION_LCS = 2
    WEIGHTED_LCS = 3
    WEIGHTED_UNION_LCS = 4
    SKIP = 5
    SKIP_AND_WORDS = 6
    SKIP_AND_WORDS_BUT_LAST = 7

def count_rouge(
    hypotheses: Sequence[str],
    references: Sequence[str],
    offsets: NDArray[np.int64],
    start: int,
    stop: int,
    cutting: Cutting,
    roles: NDArray[np.uint8],
    stemmer: Stemmer,
    requests: Sequence[tuple[Kind, float, float]],
    counts: NDArray[np.float64],
    /,
) -> None:
    """Fills `counts[request, :, reference]` with the hits, and what precision and recall divide them by.

    A request is a kind; its order, weight or reach; and the largest product of the two lengths that it may
    take on. Beyond that, the hits are NaN and the two lengths follow. `roles` are those of the code points
    beyond ASCII, where 0 separates words; the last one holds for all higher code points.
    """
