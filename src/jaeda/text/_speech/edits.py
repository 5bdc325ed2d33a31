"""Each utterance's hits, substitutions, deletions and insertions."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from jaeda._kernels.speech import NO_TOKEN, count_edits, edit_steps
from jaeda.core.additive import Summed
from jaeda.core.details import Step
from jaeda.core.errors import warn
from jaeda.core.progress import track
from jaeda.core.rows import Array, Coded, Column, Rows
from jaeda.core.threads import parallel_map, spans
from jaeda.text._scripts import script_of
from jaeda.text._segments import Segments
from jaeda.text._speech.preparation import Preparation

ERRORS = ("substitutions", "deletions", "insertions")
COUNTS = ("hits", *ERRORS)
_TEXTS = ("reference", "hypothesis")
_SPANS_A_TURN = 256


@dataclass(frozen=True)
class Edits(Summed):
    """Full rows also hold the texts of the utterances that have errors, to show their alignments."""

    preparation: Preparation

    def extract(self, batch: Segments) -> Rows:
        texts, mode = self.preparation.applied(batch), self.preparation.mode
        if self.preparation.unit == "word" and texts.highest_code > 0xFF:
            _warn_of_unspaced_script(texts)
        counts = np.empty((len(COUNTS), texts.size), np.int32)

        def fill(span: slice) -> None:
            count_edits(texts.references, texts.hypotheses, span.start, span.stop, mode, counts)

        work = texts.spans()
        for turn in track(spans(len(work), _SPANS_A_TURN), "Aligning"):
            parallel_map(fill, work[turn])
        each = np.arange(texts.size, dtype=np.int32)
        columns: dict[str, Column] = {
            **dict(zip(COUNTS, counts, strict=True)),
            "wrong": (counts[1] | counts[2] | counts[3]) > 0,
            "reference": Coded(each, texts.references),
            "hypothesis": Coded(each, texts.hypotheses),
        }
        if texts.ids is not None:
            columns["id"] = texts.ids
        return Rows(texts.size, columns)

    def kept(self, rows: Rows) -> Rows:
        # Only here do the texts become distinct names, so that a metric's function never pays for them.
        wrong = np.flatnonzero(rows["wrong"])
        return Rows(rows.size, {**rows.columns, **{name: _only(rows[name], wrong) for name in _TEXTS}})

    def compact(self, rows: Rows) -> Rows:
        numbers = {name: column for name, column in rows.columns.items() if name not in (*_TEXTS, "id")}
        return super().compact(Rows(rows.size, numbers))


def _only(texts: Coded, units: Array) -> Coded:
    """The texts of these units, and the empty text for the others."""
    chosen = list(map(texts.names.__getitem__, texts.codes[units].tolist()))
    index = dict(zip(dict.fromkeys(["", *chosen]), count()))
    codes = np.zeros(len(texts), np.int32)
    codes[units] = np.fromiter(map(index.__getitem__, chosen), np.int32, len(chosen))
    return Coded(codes, list(index))


def _warn_of_unspaced_script(texts: Segments) -> None:
    if (script := script_of(texts.references)) and script != "Korean":
        warn(f"The references are {script} without spaces, so each phrase counts as one word. Use cer.")


def steps(preparation: Preparation, reference: str, hypothesis: str) -> list[Step]:
    """The alignment of two prepared texts."""
    said, heard = preparation.tokens(reference), preparation.tokens(hypothesis)
    aligned = []
    for word, other in edit_steps(reference, hypothesis, preparation.mode)[::-1].tolist():
        if word == NO_TOKEN:
            aligned.append(Step("insertion", "", heard[other]))
        elif other == NO_TOKEN:
            aligned.append(Step("deletion", said[word], ""))
        else:
            aligned.append(
                Step("equal" if said[word] == heard[other] else "substitution", said[word], heard[other])
            )
    return aligned
