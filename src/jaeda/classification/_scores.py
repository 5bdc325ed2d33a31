"""The scores of each example: the statistic behind ROC AUC, average precision and their curves.

Rows have "truth" and "score", which may be matrices. Compact rows of one unweighted score are a row for each
true class with its "sorted" scores. With bins, "bin" replaces "score", and compact rows count each "column".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaeda.classification._classes import (
    CLASSES,
    Finder,
    column_classes,
    indices_of,
    positive_among,
    require_two_classes,
    scored_class,
)
from jaeda.classification._codes import combinations, masses, narrow_copy, pooled_masses
from jaeda.classification._examples import Examples
from jaeda.classification._ranking import Ranking
from jaeda.core.errors import InputError
from jaeda.core.measure import Statistic
from jaeda.core.rows import Array, Coded, Label, Ragged, Rows


@dataclass(frozen=True)
class Scores(Statistic):
    bins: int | None = None

    def extract(self, batch: Examples) -> Rows:
        scores, truth = batch.scores(), batch.truth if batch.multilabel else batch.coded_truth()
        if scores.ndim == 1:
            require_two_classes(truth.names)
        if self.bins is None:
            return batch.rows({"truth": truth, "score": scores}, batch.classes)
        if reason := batch.improbable():
            raise InputError(
                f"bins divides the range from 0 to 1, but {reason}. Apply a sigmoid or softmax first."
            )
        bins = np.clip(np.multiply(scores, self.bins, dtype=np.float64), 0, self.bins - 1).astype(np.int32)
        return batch.rows({"truth": truth, "bin": bins}, batch.settled_classes(None))

    def kept(self, rows: Rows) -> Rows:
        return narrow_copy(rows)

    def compact(self, rows: Rows) -> Rows:
        if self.bins:
            return _histograms(rows)
        if "sorted" in rows:
            return rows
        if rows["score"].ndim > 1 or "sample_weight" in rows:
            return narrow_copy(rows)
        truth = rows["truth"]
        runs = [np.sort(rows["score"][truth.codes == code]) for code in range(len(truth.names))]
        scores = Ragged.of([len(run) for run in runs], {"score": np.concatenate(runs)})
        return Rows(len(runs), {"truth": Coded(np.arange(len(runs)), truth.names), "sorted": scores})

    def cells(self, rows: Rows) -> Any:
        return rows.columns.get("count")

    def pooled(self, rows: Rows) -> Rows | None:
        if self.bins is None:
            # Even compact rows keep every score. In their order, a resample reads its weights in sequence.
            return flat(rows if "sorted" in rows or rows["score"].ndim > 1 else self.compact(rows))
        if "column" in rows or (rows["bin"].ndim > 1) or "sample_weight" in rows:
            return None
        cells = _histograms(rows)
        return cells.take(np.lexsort([cells["bin"], cells["truth"].in_order().codes]))


def flat(rows: Rows) -> Rows:
    if "sorted" not in rows:
        return rows
    truth, scores = rows["truth"], rows["sorted"]
    codes = np.repeat(truth.codes.astype(np.min_scalar_type(len(truth.names))), scores.lengths())
    return Rows(len(codes), {"truth": Coded(codes, truth.names), "score": scores["score"]})


def _histograms(rows: Rows) -> Rows:
    """A row a bin in use. Those of a matrix have a "column", and "positive" in place of a known truth."""
    keys, times, truth = {"bin": rows["bin"]}, 1, rows.columns.get("truth")
    if rows["bin"].ndim == 2:
        times = rows["bin"].shape[1]
        keys = {"bin": rows["bin"].ravel(), "column": np.tile(np.arange(times), rows.size)}
        if not isinstance(truth, Coded):
            keys["indicator"], truth = rows["truth"].ravel(), None
        elif CLASSES in rows.facts:
            own = np.array(indices_of(truth.names, rows.facts[CLASSES], required=True))[truth.codes]
            keys["positive"], truth = np.repeat(own, times) == keys["column"], None
    else:
        keys |= {name: rows[name] for name in ("column", "indicator", "positive") if name in rows}
    if isinstance(truth, Coded):
        keys["truth"] = np.repeat(truth.codes, times)
    distinct, cell = combinations(list(keys.values()), [int(key.max()) + 1 for key in keys.values()])
    columns = {name: key.astype(np.int32) for name, key in zip(keys, distinct, strict=True)}
    labelled = {"truth": Coded(columns["truth"], truth.names)} if isinstance(truth, Coded) else {}
    totals = pooled_masses(rows, cell, len(distinct[0]), times)
    return Rows(len(distinct[0]), {**columns, **labelled, **totals}, rows.facts)


class Problems:
    """The rows as binary problems, one for each column of scores: its class against the rest."""

    def __init__(
        self, rows: Rows, bins: int | None, pos_label: Label, labels: Sequence[Label] | None
    ) -> None:
        rows = flat(rows)
        self._rows = Rows(
            rows.size, rows.columns
        )  # A cycle through their cache would keep the rows in memory.
        self.scores: Array = rows["bin"] / bins if bins else rows["score"]
        self.mass, self.is_weighted = masses(rows), "sample_weight" in rows
        self.is_single = self.scores.ndim == 1 and "column" not in rows
        truth = rows.columns.get("truth")
        self.is_multilabel = "indicator" in rows or isinstance(truth, np.ndarray)
        self._pos_label, self._rankings = pos_label, dict[int | None, Ranking]()
        if self.is_single:
            self.classes = [scored_class(rows["truth"].names, pos_label)]
        elif CLASSES in rows.facts:
            self.classes = list(rows.facts[CLASSES])
        else:
            width = int(rows["column"].max()) + 1 if "column" in rows else self.scores.shape[1]
            self.classes = column_classes(rows["truth"].names, width, labels)
        self.are_named = CLASSES in rows.facts

    def own_columns(self) -> Array:
        """For single-label rows, the column of each row's true class."""
        truth = self._rows["truth"]
        columns = indices_of(truth.names, self.classes, required=True)
        return self._rows.cached("own", lambda: np.array(columns, np.int32)[truth.codes])  # type: ignore[no-any-return]

    def is_binary(self) -> bool:
        return self.is_single or (len(self.classes) == 2 and not self.is_multilabel)

    def has_positive(self) -> bool:
        return self.is_single or Finder(self.classes)(self._pos_label) is not None

    def positive_column(self) -> int:
        return 0 if self.is_single else self.classes.index(positive_among(self.classes, self._pos_label))

    def marks(self, column: int | None = None) -> Array:
        """Which scores are of a true class: in one column, or in all."""
        rows = self._rows
        if self.is_single:
            truth = rows["truth"]
            code = truth.names.index(self.classes[0]) if self.classes[0] in truth.names else -1
            own_marks = code == 1 and truth.codes.dtype == np.uint8  # Codes 0 and 1 are booleans already.
            return truth.codes.view(bool) if own_marks else np.asarray(truth.codes == code)
        if "column" in rows:
            known = rows.columns.get("indicator", rows.columns.get("positive"))
            return np.asarray(self.own_columns() == rows["column"] if known is None else known, bool)
        if self.is_multilabel:
            return np.asarray(rows["truth"] if column is None else rows["truth"][:, column])
        if column is None:
            return np.asarray(self.own_columns()[:, np.newaxis] == np.arange(len(self.classes)))
        return np.asarray(self.own_columns() == column)

    def ranking(self, column: int) -> Ranking:
        if column not in self._rankings:
            scores = self.scores if self.scores.ndim == 1 else self.scores[:, column]
            self._rankings[column] = (
                self.joint([column])
                if "column" in self._rows
                else _ranking(scores, self.marks(column), self.mass)
            )
        return self._rankings[column]

    def joint(self, columns: list[int]) -> Ranking:
        """These columns as one problem. Its weights are the rows', each repeated for every column."""
        if "column" in self._rows:
            assert self.mass is not None
            marks, chosen = (
                self._rows.cached("marks", self.marks),
                np.concatenate([self._by_column()[c] for c in columns]),
            )
            return _ranking(self.scores[chosen], marks[chosen], self.mass[chosen])
        mass = None if self.mass is None else np.repeat(self.mass, len(columns))
        return _ranking(self.scores[:, columns].ravel(), self.marks()[:, columns].ravel(), mass)

    def _by_column(self) -> list[Array]:
        def group() -> list[Array]:
            columns = self._rows["column"]
            return np.split(np.argsort(columns, kind="stable"), np.cumsum(np.bincount(columns))[:-1])

        return self._rows.cached("by column", group)


def _ranking(scores: Array, marks: Array, mass: "Array | None") -> Ranking:
    return Ranking(scores, marks) if mass is None else Ranking(scores, mass * marks, mass * ~marks)


def problems_of(rows: Rows, bins: int | None, pos_label: Label, labels: Sequence[Label] | None) -> Problems:
    return rows.cached((Problems, pos_label, labels), lambda: Problems(rows, bins, pos_label, labels))
