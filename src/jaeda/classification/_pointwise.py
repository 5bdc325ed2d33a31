"""Statistics that give each example a value from its scores and its true class: losses, and top-k hits.

The column "value" has one number a row. If the score columns have no names, only the whole truth tells which
is an example's own. Full rows then keep "score", and compact rows a "value" for each column that it may be.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jaeda._kernels.resampling import weighted_totals
from jaeda.classification._classes import (
    CLASSES,
    Finder,
    column_classes,
    indices_of,
    require_sorted,
    require_two_classes,
    scored_class,
)
from jaeda.classification._codes import combinations, masses, narrow_copy, pooled_masses, weighted
from jaeda.classification._examples import Examples, warn_unless_distributions
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.measure import Measure, Scorer, Statistic, Weights
from jaeda.core.rows import Array, Coded, Label, Rows


@dataclass(frozen=True)
class Pointwise(Statistic):
    labels: Sequence[Label] | None
    pos_label: Label

    def of_one_score(self, batch: Examples, positive: Array) -> Array:
        raise NotImplementedError

    def of_columns(self, scores: Array, own: "Array | None") -> Array:
        """Shaped (n, 1) for each example's own column, given as (n, 1); or a value for every column."""
        raise NotImplementedError

    def usable(self, batch: Examples) -> bool:
        return True

    def extract(self, batch: Examples) -> Rows:
        scores, usable = batch.scores(), self.usable(batch)
        truth, classes = (_one_hot(batch), batch.classes) if batch.multilabel else (batch.coded_truth(), None)
        if scores.ndim == 1:
            require_two_classes(truth.names)
            index = Finder(truth.names)(self.pos_label)
            values = self.of_one_score(batch, truth.codes == (-1 if index is None else index))
        elif classes := classes or batch.settled_classes(self.labels):
            own = np.array(indices_of(truth.names, classes, required=True))[truth.codes]
            values = self.of_columns(scores, own[:, np.newaxis])[:, 0]
        else:
            require_sorted(self.labels, scores.shape[1])
            return batch.rows({"truth": truth, "score": scores if usable else np.full_like(scores, np.nan)})
        return batch.rows({"truth": truth, "value": values if usable else values + np.nan}, classes)

    def kept(self, rows: Rows) -> Rows:
        return narrow_copy(rows)

    def compact(self, rows: Rows) -> Rows:
        """A row for each true label, with its mean value."""
        truth, mass = rows["truth"], masses(rows)
        (used,), cell = combinations([truth.codes], [len(truth.names)])
        values = rows["value"] if "value" in rows else self.of_columns(rows["score"], None)
        columns = values.reshape(rows.size, -1).T
        sums = np.column_stack([np.bincount(cell, weighted(mass, column)) for column in columns])
        totals = pooled_masses(rows, cell, len(used))
        total = totals.get("sample_weight", totals["count"])[:, np.newaxis]
        means = (sums / np.where(total > 0, total, 1)).reshape(len(used), *values.shape[1:])
        return Rows(len(used), {"truth": Coded(used, truth.names), "value": means, **totals}, rows.facts)

    def values(self, rows: Rows) -> Array:
        return rows.cached(self, lambda: self._values(rows))

    def _values(self, rows: Rows) -> Array:
        truth, values = rows["truth"], rows.columns.get("value", rows.columns.get("score"))
        assert isinstance(values, np.ndarray)
        if self.labels and -1 in indices_of(truth.names, self.labels, required=False):
            raise InputError(f"labels must have every true label: {listing(sorted(truth.names))}.")
        if values.ndim == 2:
            classes = column_classes(truth.names, values.shape[1], self.labels)
            own = np.array(indices_of(truth.names, classes, required=True))[truth.codes][:, np.newaxis]
            values = (self.of_columns(values, own) if "score" in rows else _own(values, own))[:, 0]
        elif CLASSES not in rows.facts:
            scored_class(truth.names, self.pos_label)
        if np.isnan(values).any():
            raise InputError("The scores are not probabilities.")
        return values


def _own(scores: Array, own: "Array | None") -> Array:
    return scores if own is None else np.take_along_axis(scores, own, axis=1)


def _one_hot(batch: Examples) -> Coded:
    assert batch.classes is not None
    if (odd := batch.truth.sum(axis=1) != 1).any():
        raise InputError(
            f"This metric needs one true class an example, but {batch.place(int(odd.argmax()))} has "
            f"{batch.truth[odd.argmax()].sum()}. Score each label's column on its own."
        )
    return Coded(batch.truth.argmax(axis=1), batch.classes)


@dataclass(frozen=True)
class _OfProbabilities(Pointwise):
    def usable(self, batch: Examples) -> bool:
        if (reason := batch.improbable()) and not batch.tentative:
            raise InputError(
                f"This metric needs probabilities, but {reason}. Apply a sigmoid or softmax first."
            )
        if batch.width:
            warn_unless_distributions(batch.scores())
        return not reason


@dataclass(frozen=True)
class LogLoss(_OfProbabilities):
    def of_one_score(self, batch: Examples, positive: Array) -> Array:
        scores = batch.scores()
        return log_losses(np.where(positive, scores, np.subtract(1, scores, dtype=np.float64)), scores.dtype)

    def of_columns(self, scores: Array, own: "Array | None") -> Array:
        return log_losses(_own(scores, own), scores.dtype)


def log_losses(probabilities: Array, precision: np.dtype[np.floating]) -> Array:
    """Certainty is clipped to what the scores' type can tell from it, as scikit-learn does."""
    least = float(np.finfo(precision).eps)
    clipped = np.clip(probabilities, least, 1 - least, dtype=np.float64)
    return np.asarray(np.negative(np.log(clipped, out=clipped), out=clipped))


@dataclass(frozen=True)
class SquaredError(_OfProbabilities):
    scale_by_half: Literal["auto"] | bool

    def _scale(self, classes: int) -> float:
        return 0.5 if (classes == 2 if self.scale_by_half == "auto" else self.scale_by_half) else 1.0

    def of_one_score(self, batch: Examples, positive: Array) -> Array:
        return np.asarray(
            2 * self._scale(2) * (np.clip(batch.scores(), 0, 1, dtype=np.float64) - positive) ** 2
        )

    def of_columns(self, scores: Array, own: "Array | None") -> Array:
        shares = np.clip(scores, 0, 1, dtype=np.float64)
        squares, mine = np.einsum("ij,ij->i", shares, shares)[:, np.newaxis], _own(shares, own)
        return np.asarray(self._scale(scores.shape[1]) * (np.maximum(squares - mine**2, 0) + (1 - mine) ** 2))


@dataclass(frozen=True)
class TopK(Pointwise):
    k: int
    threshold: float | None

    def usable(self, batch: Examples) -> bool:
        if self.k >= (batch.width or 2):
            warn(f"accuracy@{self.k} is 1 whatever the scores, since there are {batch.width or 2} classes.")
        return True

    def of_one_score(self, batch: Examples, positive: Array) -> Array:
        if self.k > 1:
            return np.ones(batch.size, bool)
        return np.asarray(batch.reaching(self.threshold) == positive)

    def of_columns(self, scores: Array, own: "Array | None") -> Array:
        """Of tied scores the later column ranks higher, as in scikit-learn."""
        if own is None:
            hits = np.zeros(scores.shape, bool)
            np.put_along_axis(hits, np.argsort(scores, axis=1, kind="stable")[:, -self.k :], True, axis=1)
            return hits
        mine = _own(scores, own)
        ahead = np.count_nonzero(scores >= mine, axis=1) - 1
        doubtful = np.flatnonzero(ahead >= self.k)
        earlier = np.arange(scores.shape[1]) < own[doubtful]
        ahead[doubtful] -= np.count_nonzero((scores[doubtful] == mine[doubtful]) & earlier, axis=1)
        return np.asarray(ahead < self.k)[:, np.newaxis]


def mean_of(
    statistic: Pointwise,
    needs: Literal["scores", "probabilities"] = "probabilities",
    is_proportion: bool = False,
) -> Measure:
    def prepare(rows: Rows) -> Scorer:
        values = np.ascontiguousarray(statistic.values(rows), np.float64)[:, np.newaxis]

        def score(weights: Weights) -> float:
            mass = weighted(masses(rows), weights)
            return float(values.mean() if mass is None else weighted_totals(mass, values)[0] / mass.sum())

        return score

    def proportion(rows: Rows) -> tuple[float, float] | None:
        if "sample_weight" in rows:
            return None
        trials = rows["count"].sum() if "count" in rows else rows.size
        return round(prepare(rows)(None) * trials), trials

    return Measure(
        statistic,
        prepare,
        needs,
        swappable=True,
        per_unit=statistic.values,
        proportion=proportion if is_proportion else None,
    )
