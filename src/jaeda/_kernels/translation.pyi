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

def count_ter(
    hypotheses: Sequence[str],
    references: Sequence[str],
    offsets: NDArray[np.int64],
    start: int,
    stop: int,
    counts: NDArray[np.int32],
    /,
) -> None:
    """Fills a column for each reference: shifts, substitutions, deletions, insertions, and its length."""

def count_meteor(
    words: NDArray[np.int32],
    text_offsets: NDArray[np.int64],
    pairs: NDArray[np.int64],
    keys: NDArray[np.int32],
    accepted: NDArray[np.int32],
    accepted_offsets: NDArray[np.int64],
    /,
) -> NDArray[np.int32]:
    """The matches and the chunks of each column of `pairs`, which names a hypothesis and a reference.

    In stage s, a hypothesis's word w takes the last free word v of the reference whose `keys[s, v]` is in
    list `s * len(keys[s]) + w` of `accepted`.
    """

def stemmed(word: str, /) -> str:
    """NLTK's Porter stem of a lower-case word."""

def tokenized(texts: Sequence[str], tokenizer: str, roles: NDArray[np.uint8], /) -> list[str]:
    """Each text with one space between its words."""
