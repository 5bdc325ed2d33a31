"""Error rates of transcripts, and the counts behind them."""

import math
from typing import Any

import numpy as np

from jaeda.core.additive import Totals, additive, ratio
from jaeda.core.measure import Measure
from jaeda.core.rows import Rows
from jaeda.text._speech.edits import ERRORS, Edits
from jaeda.text._speech.preparation import (
    Align,
    Lowercase,
    Preparation,
    RemovePunctuation,
    RemoveSpaces,
    Unit,
)
from jaeda.text._speech.task import TASK

__all__ = ["cer", "deletions", "insertions", "mer", "ser", "substitutions", "wer", "wil"]

_SILENT = "when every reference is empty"


def _words(align: str, lowercase: bool, remove_punctuation: bool) -> Edits:
    return Edits(Preparation("word", align, lowercase, remove_punctuation, remove_spaces=False))


def _error_rate(totals: Totals) -> Any:
    wrong_or_missed = totals["substitutions"] + totals["deletions"]
    length = totals["hits"] + wrong_or_missed
    return (wrong_or_missed + totals["insertions"]) / np.where(length > 0, length, np.nan)


def _match_error_rate(totals: Totals) -> Any:
    errors = sum(totals[name] for name in ERRORS)
    return errors / (errors + totals["hits"])


def _information_lost(totals: Totals) -> Any:
    hits = totals["hits"]
    pairs = hits + totals["substitutions"]
    said, heard = pairs + totals["deletions"], pairs + totals["insertions"]
    return np.where(hits > 0, 1 - hits / said * hits / heard, np.where(said + heard > 0, 1.0, np.nan))[()]


def _wrong_utterances(rows: Rows) -> tuple[float, float]:
    totals = Totals(rows, None)
    return totals["wrong"], totals.units


def _count(kind: str, preparation: Preparation) -> Measure:
    return additive(Edits(preparation), lambda totals: totals[kind])


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="(substitutions + deletions + insertions) ÷ reference words",
    use="The usual score of speech recognition.",
    reference="jiwer; sclite with align=sclite",
    undefined=_SILENT,
)
def wer(
    *,
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
) -> Measure:
    """Word error rate: the edits that turn the references into the hypotheses, for each reference word."""
    return additive(_words(align, lowercase, remove_punctuation), _error_rate)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="(substitutions + deletions + insertions) ÷ reference characters",
    use="For Korean, Chinese and Japanese, where word boundaries vary or are absent, and for OCR.",
    reference="jiwer",
    undefined=_SILENT,
)
def cer(
    *,
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
    remove_spaces: RemoveSpaces = False,
) -> Measure:
    """Character error rate. A run of white space between words is one character."""
    preparation = Preparation("character", "levenshtein", lowercase, remove_punctuation, remove_spaces)
    return additive(Edits(preparation), _error_rate)


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula="errors ÷ (errors + hits)",
    use="In place of WER, when many insertions would take that above 1.",
    reference="jiwer",
    undefined="when neither side has a word",
)
def mer(
    *,
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
) -> Measure:
    """Match error rate: the share of an alignment's steps that are errors."""
    return additive(_words(align, lowercase, remove_punctuation), _match_error_rate)


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula="1 − hits² ÷ (reference words × hypothesis words)",
    use="When what a transcript conveys matters more than the work of correcting it.",
    reference="jiwer",
    undefined="when neither side has a word",
)
def wil(
    *,
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
) -> Measure:
    """Word information lost."""
    return additive(_words(align, lowercase, remove_punctuation), _information_lost)


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula="utterances with an error ÷ utterances",
    use="For commands and queries, which one wrong word spoils.",
    reference="sclite",
)
def ser(
    *,
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
) -> Measure:
    """Sentence error rate: the share of utterances with any word error."""
    return ratio(_words(align, lowercase, remove_punctuation), "wrong", proportion=_wrong_utterances)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="reference tokens aligned with another token",
    use="To see how much of the error is mishearing.",
    reference="jiwer; sclite with align=sclite",
)
def substitutions(
    *,
    unit: Unit = "word",
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
    remove_spaces: RemoveSpaces = False,
) -> Measure:
    """The number of substitutions, of words or of characters."""
    return _count("substitutions", Preparation(unit, align, lowercase, remove_punctuation, remove_spaces))


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="reference tokens aligned with none",
    use="To find speech that a system drops.",
    reference="jiwer; sclite with align=sclite",
)
def deletions(
    *,
    unit: Unit = "word",
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
    remove_spaces: RemoveSpaces = False,
) -> Measure:
    """The number of deletions, of words or of characters."""
    return _count("deletions", Preparation(unit, align, lowercase, remove_punctuation, remove_spaces))


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="hypothesis tokens aligned with none",
    use="To find words that a system makes up, as in silence.",
    reference="jiwer; sclite with align=sclite",
)
def insertions(
    *,
    unit: Unit = "word",
    align: Align = "levenshtein",
    lowercase: Lowercase = False,
    remove_punctuation: RemovePunctuation = False,
    remove_spaces: RemoveSpaces = False,
) -> Measure:
    """The number of insertions, of words or of characters."""
    return _count("insertions", Preparation(unit, align, lowercase, remove_punctuation, remove_spaces))
