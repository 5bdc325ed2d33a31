"""From transcripts as given to the texts that are aligned."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Literal

import numpy as np

from jaeda._kernels.speech import MOST_SCLITE_CELLS, Mode
from jaeda.core.errors import InputError
from jaeda.core.options import Help
from jaeda.core.rows import Array
from jaeda.text._segments import Segments, changed_where, code_table
from jaeda.text._speech.normalizers import Normalizer, normalized

Unit = Annotated[Literal["word", "character"], Help("What is counted.")]
Align = Annotated[
    Literal["levenshtein", "sclite"],
    Help("The fewest edits, as in jiwer; or sclite's weighted edits, with { a / b } as alternatives."),
]
RemovePunctuation = Annotated[bool, Help("Delete every character of Unicode's punctuation categories.")]
RemoveSpaces = Annotated[bool, Help("Count no space as a character, as is usual for Korean.")]

_PIECES = re.compile(r"[{}/]|[^{}/]+")


@dataclass(frozen=True)
class Preparation:
    unit: str
    align: str
    lowercase: bool
    remove_punctuation: bool
    remove_spaces: bool
    normalize: Normalizer | None

    def __post_init__(self) -> None:
        if self.unit == "word" and self.remove_spaces:
            raise InputError("remove_spaces needs unit=character.")
        if self.unit == "character" and self.align == "sclite":
            raise InputError("align=sclite needs unit=word.")

    @property
    def mode(self) -> Mode:
        if self.unit == "character":
            return Mode.CHARACTERS_WITHOUT_SPACES if self.remove_spaces else Mode.CHARACTERS
        return Mode.SCLITE if self.align == "sclite" else Mode.WORDS

    def applied(self, batch: Segments) -> Segments:
        batch = batch.normalized()
        if self.normalize:
            if self.align == "sclite":
                _refuse_alternations(batch)
            batch = normalized(batch, self.normalize).normalized()
        if self.lowercase:
            batch = batch.changed(lambda texts: list(map(str.lower, texts)))
        if self.align == "sclite":
            batch = batch.changed(partial(self._for_sclite, batch.place))
            _require_small_tables(batch)
        elif self.remove_punctuation:
            batch = batch.changed(lambda texts: changed_where(texts, _punctuation_table(), _unpunctuated))
        return batch

    def tokens(self, prepared: str) -> Sequence[str]:
        """What the kernel aligns."""
        return (
            prepared.split()
            if self.unit == "word"
            else ("" if self.remove_spaces else " ").join(prepared.split())
        )

    def _for_sclite(self, place: Callable[[int], str], texts: Sequence[str]) -> list[str]:
        clean = _unpunctuated if self.remove_punctuation else str
        return [
            _with_spaced_marks(text, clean, place(index)) if "{" in text else clean(text)
            for index, text in enumerate(texts)
        ]


def _with_spaced_marks(text: str, clean: Callable[[str], str], place: str) -> str:
    """Makes each mark of an alternation a word of its own, and cleans the other words."""
    words: list[str] = []
    depth, filled = 0, True
    for chunk in text.split():
        word = ""
        for piece in [*_PIECES.findall(chunk), ""]:
            if piece and piece != "{" and not (depth and piece in "/}"):
                word += piece
                continue
            if word:
                words.append(clean(word) or ("@" if depth else ""))
                word, filled = "", True
            if piece:
                if piece != "{" and not filled:
                    raise InputError(f"At {place}, an alternative is empty. Write @ for no word.")
                words.append(piece)
                depth, filled = depth + (piece == "{") - (piece == "}"), piece == "}"
    if depth:
        raise InputError(f"At {place}, a brace opens alternatives and is never closed.")
    return " ".join(words)


def _refuse_alternations(batch: Segments) -> None:
    for index, pair in enumerate(zip(batch.references, batch.hypotheses, strict=True)):
        if "{" in pair[0] or "{" in pair[1]:
            raise InputError(
                f"At {batch.place(index)}, normalize would turn alternatives into plain words. "
                "With alternatives, use lowercase and remove_punctuation."
            )


def _require_small_tables(batch: Segments) -> None:
    # Preparing a text never makes more words than it had characters.
    for index in np.flatnonzero((batch.characters / 2 + 1) ** 2 > MOST_SCLITE_CELLS).tolist():
        said, heard = len(batch.references[index].split()), len(batch.hypotheses[index].split())
        if (said + 1) * (heard + 1) > MOST_SCLITE_CELLS:
            raise InputError(
                f"The utterance at {batch.place(index)} has {said:,} words against {heard:,}, "
                "and align=sclite takes about 16,000 against 16,000. Cut it into parts."
            )


@cache
def _punctuation() -> dict[int, None]:
    assigned = range(0x20000)  # The higher planes hold no punctuation.
    return dict.fromkeys(code for code in assigned if unicodedata.category(chr(code))[0] == "P")


@cache
def _punctuation_table() -> Array:
    return code_table([(code, code) for code in _punctuation()])


def _unpunctuated(text: str) -> str:
    return text.translate(_punctuation())
