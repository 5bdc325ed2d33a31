"""From the multilabel rows of `Decisions` to counts for each label, and for each example.

A row lists its "true_labels" and its "predicted_labels", so time and memory follow the labels that are set.
"""

import numpy as np

from jaeda.classification._batch import UserArray, is_sparse
from jaeda.classification._classes import CLASSES
from jaeda.classification._codes import combinations, weighted
from jaeda.classification._counts import NEEDS_THRESHOLD, Tally
from jaeda.core.errors import InputError
from jaeda.core.measure import Weights
from jaeda.core.rows import Array, Column, Label, Ragged, Rows

_PARTS = ("hits", "predicted", "actual")


def is_multilabel(rows: Rows) -> bool:
    return "undecided" in rows.columns


def marked_labels(truth: UserArray, pred: UserArray) -> dict[str, Column]:
    """From two boolean matrices, each dense or sparse."""
    (true, true_cells), (predicted, cells) = _marked(truth), _marked(pred)
    if is_sparse(truth):
        hits = np.append(true_cells, -1)[np.searchsorted(true_cells, cells)] == cells
    else:
        hits = truth.ravel()[cells]
    return {
        "true_labels": true,
        "predicted_labels": Ragged(predicted.offsets, {**predicted.columns, "hit": hits}),
    }


def _marked(matrix: UserArray) -> tuple[Ragged, Array]:
    """Each row's labels in order, and their places in the flattened matrix."""
    size, width = matrix.shape
    starts = np.arange(size + 1) * width
    if is_sparse(matrix):
        matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        offsets, labels = matrix.indptr.astype(np.int64), matrix.indices
        cells = np.repeat(starts[:-1], np.diff(offsets)) + labels
    else:
        cells = np.flatnonzero(matrix)
        offsets, labels = np.searchsorted(cells, starts), cells - cells // width * width
    return Ragged(offsets, {"label": labels.astype(np.min_scalar_type(width))}), cells


class Indicators:
    """Compact rows have the three totals of each label, and the distinct triples of totals of an example."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows = Rows(rows.size, rows.columns, rows.facts)
        self.classes: list[Label] = list(rows.facts[CLASSES])
        self._compact = "examples" in rows
        examples = rows.ragged("examples") if self._compact else rows
        self.is_weighted = "sample_weight" in examples
        self._mass = next((examples[name] for name in ("sample_weight", "count") if name in examples), None)

    def decided(self) -> "Indicators":
        if self._rows["undecided"].any():
            raise InputError(NEEDS_THRESHOLD)
        return self

    def _marks(self) -> list[Ragged]:
        """The labels of each example that are hits, predicted and true."""

        def listed() -> list[Ragged]:
            predicted = self._rows.ragged("predicted_labels")
            hits = np.flatnonzero(predicted["hit"])
            found = Ragged(np.searchsorted(hits, predicted.offsets), {"label": predicted["label"][hits]})
            return [found, predicted, self._rows.ragged("true_labels")]

        return self._rows.cached("marks", listed)

    def _tally(self, mass: "Array | None") -> Tally:
        if self._compact:
            totals = [self._rows[part].sum(axis=0) for part in _PARTS]
        else:
            totals = [
                np.bincount(
                    marks["label"], None if mass is None else mass.repeat(marks.lengths()), len(self.classes)
                ).astype(np.float64)
                for marks in self._marks()
            ]
        return Tally(totals[0], totals[1], totals[2], float(self._rows.size if mass is None else mass.sum()))

    def tally(self, weights: Weights) -> Tally:
        return self._tally(weighted(self._mass, weights))

    def unweighted(self) -> Tally:
        """Compact rows know only the weighted totals."""
        return self._tally(self._mass if self._compact else None)

    def of_examples(self) -> Tally:
        """Each example's counts over the labels."""
        if self._compact:
            totals = [self._rows.ragged("examples")[part] for part in _PARTS]
        else:
            totals = self._rows.cached("examples", lambda: [marks.lengths() for marks in self._marks()])
        return Tally(totals[0], totals[1], totals[2], len(self.classes))

    def masses(self, weights: Weights) -> Array:
        mass = weighted(self._mass, weights)
        return np.ones(self._rows.size) if mass is None else mass

    def each_wrong(self) -> Array:
        """How many of each example's labels are wrong."""
        hits, predicted, actual, _, _ = self.of_examples()
        return self._rows.cached("wrong", lambda: np.asarray(predicted + actual - 2 * hits))

    def each_correct(self) -> Array:
        return np.asarray(self.each_wrong() == 0, np.float64)

    def correct(self, weights: Weights) -> tuple[float, float]:
        mass = self.masses(weights)
        return (mass * self.each_correct()).sum(), mass.sum()

    def wrong(self, weights: Weights) -> tuple[float, float]:
        mass = self.masses(weights)
        return (mass * (self.each_wrong() / len(self.classes))).sum(), mass.sum()

    def compact(self) -> Rows:
        each = [np.asarray(totals) for totals in self.of_examples()[:3]]
        triples, cell = combinations(each, [int(totals.max()) + 1 for totals in each])
        mass = {"sample_weight" if self.is_weighted else "count": np.bincount(cell, self.masses(None))}
        tally = self.tally(None)
        columns = {part: getattr(tally, part)[np.newaxis] for part in _PARTS}
        columns["examples"] = Ragged.of(
            [len(triples[0])], {**dict(zip(_PARTS, triples, strict=True)), **mass}
        )
        columns["undecided"] = self._rows["undecided"].any(keepdims=True)
        return Rows(1, columns, self._rows.facts)
