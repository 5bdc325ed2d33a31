"""How well each prediction matches the best of its question's answers."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jaeda.core.additive import Summed, Totals
from jaeda.core.errors import listing, warn
from jaeda.core.progress import track
from jaeda.core.rows import Array, Rows
from jaeda.text._qa.intake import Questions
from jaeda.text._scripts import script_of
from jaeda.text._segments import Segments

SCORES = ("exact_match", "f1", "precision", "recall")

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_KOREAN_MARKS = str.maketrans(dict.fromkeys("'\"《》<>〈〉()‘’", " "))
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NOTHING, _PERFECT = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


def total_scores(totals: Totals) -> Array:
    scores: Array = totals["scores"] + totals["squad2_changes"] * (totals["squad2"] > 0)
    return scores


@dataclass(frozen=True)
class Overlap(Summed):
    """`scores` holds the SCORES, from 0 to 1. `unanswerable_right` is each of them for such a question.

    With script=auto, a later batch may show that the set follows SQuAD 2.0. `squad2_changes` is then added.
    """

    lang: str
    script: str

    def extract(self, batch: Questions) -> Rows:
        texts = batch.texts
        if texts.highest_code > 0xFF:
            self._warn_of_script(texts)
        always_v2 = self.script == "v2" or (self.script == "auto" and batch.squad2)
        scores = np.zeros((batch.size, len(SCORES)))
        unanswerable = np.zeros(batch.size, bool)
        for index, (start, stop) in enumerate(
            track(pairwise(texts.offsets.tolist()), "Questions", batch.size)
        ):
            answers = texts.references[start:stop]
            unanswerable[index] = none = not any(answers)
            scores[index] = self._best(
                answers, texts.hypotheses[index], always_v2 or (none and self.script == "auto")
            )
        scores[batch.missing] = 0
        changes = np.zeros_like(scores)
        if self.script == "auto":
            # The two scripts differ only where an empty prediction matches an answer such as ".".
            for index in np.flatnonzero(scores[:, 0] > scores[:, 1]).tolist():
                answers = texts.references[texts.offsets[index] : texts.offsets[index + 1]]
                changes[index] = self._best(answers, texts.hypotheses[index], True) - scores[index]
        if texts.highest_code > 0x7F:
            self._warn_of_other_forms(texts, np.flatnonzero(scores[:, 0] == 0))
        columns = {
            "scores": scores,
            "squad2_changes": changes,
            "unanswerable": unanswerable,
            "unanswerable_right": unanswerable & (scores[:, 0] == 1),
            "squad2": (unanswerable & (self.script == "auto")) | always_v2,
        }
        return Rows(batch.size, columns)

    def _best(self, answers: Sequence[str], prediction: str, v2: bool) -> tuple[float, ...]:
        """Precision and recall are those of the first answer with the highest F1."""
        given, wanted = self._words(prediction), [self._words(answer) for answer in dict.fromkeys(answers)]
        if v2 and not (wanted := list(filter(None, wanted))):
            return (float(not given),) * len(SCORES)
        if given in wanted:
            return 1.0, *(_PERFECT if given else _NOTHING)
        return 0.0, *max((self._overlap(words, given) for words in wanted), key=lambda scores: scores[0])

    def _words(self, text: str) -> list[str]:
        if self.lang == "ko":
            return text.translate(_KOREAN_MARKS).lower().translate(_PUNCTUATION).split()
        return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()

    def _overlap(self, wanted: Sequence[str], given: Sequence[str]) -> tuple[float, float, float]:
        if self.lang == "ko":
            wanted, given = "".join(wanted), "".join(given)
        if not (shared := (Counter(wanted) & Counter(given)).total()):
            return _NOTHING
        return 2 * shared / (len(wanted) + len(given)), shared / len(given), shared / len(wanted)

    def _warn_of_script(self, texts: Segments) -> None:
        if self.lang == "en" and (script := script_of(texts.references)):
            warn(
                f"The answers are {script}, but are compared by the words between spaces. "
                "lang=ko compares characters, as KorQuAD does."
            )

    def _warn_of_other_forms(self, texts: Segments, wrong: Array) -> None:
        """The scripts take decomposed or full-width letters for other letters."""

        def folded(text: str) -> list[str]:
            return self._words(unicodedata.normalize("NFKC", text))

        spoiled = []
        for index in wrong.tolist():
            prediction = texts.hypotheses[index]
            answers = texts.references[texts.offsets[index] : texts.offsets[index + 1]]
            plain = unicodedata.is_normalized("NFKC", " ".join([prediction, *answers]))
            if not plain and (given := folded(prediction)) and given in map(folded, answers):
                spoiled.append(prediction)
        if spoiled:
            warn(
                "Some predictions differ from an answer only in their Unicode form, and count as wrong, "
                f"as in the official scripts: {listing(spoiled, 3)}. To accept them, normalise to NFKC."
            )
