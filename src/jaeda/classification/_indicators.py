"""From the multilabel rows of `Decisions` to counts for each label, and for each example."""

from typing import Any

import numpy as np

from jaeda.classification._classes import CLASSES
from jaeda.classification._codes import combinations, weighted
from jaeda.classification._counts import NEEDS_THRESHOLD, Tally
from jaeda.core.errors import InputError
from jaeda.core.measure import Weights
from jaeda.core.rows import Array, Label, Ragged, Rows

_PARTS = ("hits", "predicted", "actual")


def is_multilabel(rows: Rows) -> bool:
    return "undecided" in rows.columns


class Indicators:
    """Compact rows have the three totals of each label, and the distinct triples of totals of an example."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows = Rows(rows.size, rows.columns, rows.facts)
        self.classes: list[Label] = list(rows.facts[CLASSES])
        self._compact = "examples" in rows
        of_examples = rows["examples"].columns if self._compact else rows.columns
        self.is_weighted = "sample_weight" in of_examples
        self._mass: Any = of_examples.get("sample_weight", of_examples.get("count"))

    def decided(self) -> "Indicators":
        if self._rows["undecided"].any():
            raise InputError(NEEDS_THRESHOLD)
        return self

    def _marks(self) -> list[Array]:
        rows = self._rows
        return rows.cached("marks", lambda: [rows["truth"] & rows["pred"], rows["pred"], rows["truth"]])

    def tally(self, weights: Weights) -> Tally:
        mass = weighted(self._mass, weights)
        if self._compact:
            totals = [self._rows[part].sum(axis=0) for part in _PARTS]
        elif mass is None:
            totals = [marks.sum(axis=0, dtype=np.float64) for marks in self._marks()]
        else:
            marked = self._rows.cached("marked", lambda: [np.nonzero(marks) for marks in self._marks()])
            totals = [
                np.bincount(label, mass[row], len(self.classes)).astype(np.float64) for row, label in marked
            ]
        return Tally(totals[0], totals[1], totals[2], float(self._rows.size if mass is None else mass.sum()))

    def of_examples(self) -> Tally:
        """Each example's counts over the labels."""
        if self._compact:
            totals = [self._rows["examples"][part] for part in _PARTS]
        else:
            totals = self._rows.cached("examples", lambda: [marks.sum(axis=1) for marks in self._marks()])
        return Tally(totals[0], totals[1], totals[2], len(self.classes))

    def masses(self, weights: Weights) -> Array:
        mass = weighted(self._mass, weights)
        return np.ones(self._rows.size) if mass is None else mass

    def each_correct(self) -> Array:
        each = self.of_examples()
        return self._rows.cached("correct", lambda: 1.0 * (2 * each.hits == each.predicted + each.actual))  # type: ignore[no-any-return]

    def correct(self, weights: Weights) -> tuple[float, float]:
        mass = self.masses(weights)
        return (mass * self.each_correct()).sum(), mass.sum()

    def compact(self) -> Rows:
        triples, cell = combinations(self.of_examples()[:3], [len(self.classes) + 1] * 3)
        mass = {"sample_weight" if self.is_weighted else "count": np.bincount(cell, self.masses(None))}
        tally = self.tally(None)
        columns = {part: getattr(tally, part)[np.newaxis] for part in _PARTS}
        columns["examples"] = Ragged.of(
            [len(triples[0])], {**dict(zip(_PARTS, triples, strict=True)), **mass}
        )
        columns["undecided"] = self._rows["undecided"].any(keepdims=True)
        return Rows(1, columns, self._rows.facts)
