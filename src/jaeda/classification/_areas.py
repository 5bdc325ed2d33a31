"""The area under a curve for each class, and its average over classes, pairs of classes or examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaeda.classification._classes import indices_of, require_sorted
from jaeda.classification._codes import weighted
from jaeda.classification._examples import warn_unless_distributions
from jaeda.classification._ranking import Ranking
from jaeda.classification._scores import Problems, Scores, problems_of
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.measure import Measure, Placements, Scorer, Value, Weights
from jaeda.core.rows import Array, Label, Rows
from jaeda.core.threads import parallel_map, spans

_WORTH_THREADS = 1 << 13


@dataclass(frozen=True)
class Area:
    """`name` is "roc_auc" or "average_precision"."""

    name: str
    average: str
    labels: Any
    pos_label: Label
    bins: int | None
    multi_class: str = "ovr"
    max_fpr: float | None = None

    def measure(self) -> Measure:
        if self.bins and (self.average == "samples" or self.multi_class == "ovo"):
            raise InputError(
                "bins keeps a histogram a class, so it cannot serve average=samples or multi_class=ovo."
            )
        return Measure(
            Scores(self.bins),
            self._prepare,
            needs="probabilities" if self.bins else "scores",
            per_unit=self._of_examples if self.average == "samples" else None,
            placements=self._placements if self._is_auc and self.max_fpr in (None, 1) else None,
            keys=self._keys if self.average == "none" else None,
            facts=(lambda rows: {"error_bound": self._error_bound(rows)}) if self.bins else None,
        )

    @property
    def _is_auc(self) -> bool:
        return self.name == "roc_auc"

    def _of(self, ranking: Ranking, weights: Weights) -> float:
        return ranking.auc(weights, self.max_fpr) if self._is_auc else ranking.average_precision(weights)

    def _problems(self, rows: Rows) -> Problems:
        problems = problems_of(rows, self.bins, self.pos_label, self.labels)
        if not problems.are_named:
            require_sorted(self.labels, len(problems.classes))
        return problems

    def _binary(self, problems: Problems) -> Ranking | None:
        """Two columns without a positive class count as multiclass, if that was asked for."""
        if not problems.is_binary() or (
            self._is_auc and self.multi_class != "raise" and not problems.has_positive()
        ):
            return None
        return problems.ranking(problems.positive_column())

    def _columns(self, problems: Problems) -> list[int]:
        return indices_of(self.labels or problems.classes, problems.classes, required=True)

    def _keys(self, rows: Rows) -> Sequence[Label]:
        problems = self._problems(rows)
        return [problems.classes[column] for column in self._columns(problems)]

    def _prepare(self, rows: Rows) -> Scorer:
        problems = self._problems(rows)
        if self.bins:
            warn(
                f"{self.name} with bins={self.bins} is within {self._error_bound(rows):g} of the exact value."
            )
        if (ranking := self._binary(problems)) is not None:
            return lambda weights: self._of(ranking, weights)
        self._check_average(problems)
        columns = self._columns(problems)
        if self.average == "samples":
            return self._prepare_samples(rows, problems)
        if self.average == "micro":
            joint = problems.joint(columns)
            return lambda weights: self._of(
                joint, None if weights is None else np.repeat(weights, len(columns))
            )
        if self.multi_class == "ovo" and not problems.is_multilabel:
            return self._prepare_pairs(problems, columns)
        return self._prepare_classes(problems, columns)

    def _check_average(self, problems: Problems) -> None:
        if self.average == "binary":
            raise InputError(
                "average=binary needs two classes. Choose average=macro, micro, weighted or none."
            )
        if problems.is_multilabel:
            return
        if self.multi_class == "raise":
            raise InputError(
                f"There are {len(problems.classes):,} classes. Choose multi_class=ovr (each class against "
                "the rest) or ovo (each pair of classes)."
            )
        if self.average == "samples":
            raise InputError("average=samples needs multilabel data.")
        if self.multi_class == "ovo" and self.average in ("micro", "none"):
            raise InputError(f"multi_class=ovo takes average=macro or weighted, not {self.average}.")
        if self.max_fpr not in (None, 1):
            raise InputError("max_fpr needs binary or multilabel data.")
        if problems.scores.ndim == 2 and not self.bins:
            warn_unless_distributions(problems.scores)

    def _prepare_classes(self, problems: Problems, columns: list[int]) -> Scorer:
        rankings = [problems.ranking(column) for column in columns]

        def score(weights: Weights) -> Value:
            values = np.array(_each(lambda ranking: self._of(ranking, weights), rankings, problems))
            if self.average == "none":
                return values
            if self.average == "macro" and not np.isnan(values).any():
                return values.mean()
            sizes = np.array([ranking.positive_mass(weights) for ranking in rankings])
            if self.average == "weighted":
                return (values * sizes)[sizes > 0].sum() / sizes.sum()
            absent = listing(problems.classes[columns[index]] for index in np.flatnonzero(sizes == 0))
            if not problems.is_multilabel:
                if absent:
                    warn(f"{self.name} leaves out the classes that have no true example: {absent}.")
                return values[sizes > 0].sum() / np.count_nonzero(sizes)
            if self._is_auc:
                return math.nan
            warn(f"{self.name} counts as 0 for the labels that are never true: {absent}.")
            return np.nan_to_num(values).mean()

        return score

    def _prepare_pairs(self, problems: Problems, columns: list[int]) -> Scorer:
        """Hand and Till (2001). One pass over a column gives its class against each of the others."""
        own, width = problems.own_columns(), len(problems.classes)
        rankings = [problems.ranking(column) for column in columns]

        def score(weights: Weights) -> float:
            areas = np.array(
                _each(lambda ranking: ranking.auc_against(own, width, weights), rankings, problems)
            )
            sizes = np.bincount(own, weighted(problems.mass, weights), width)[columns]
            pairs = np.outer(sizes > 0, sizes > 0) & ~np.eye(len(columns), dtype=bool)
            shares = np.add.outer(sizes, sizes)[pairs] if self.average == "weighted" else np.ones(pairs.sum())
            return float((areas[:, columns][pairs] * shares).sum() / shares.sum())

        return score

    def _of_examples(self, rows: Rows) -> Array:
        problems = self._problems(rows)
        if not problems.is_multilabel:
            raise InputError("average=samples needs multilabel data.")
        columns = self._columns(problems)
        scores, marks = problems.scores[:, columns], problems.marks()[:, columns]
        if self.max_fpr not in (None, 1):
            return np.array(
                [self._of(Ranking(*example), None) for example in zip(scores, marks, strict=True)]
            )
        chunks = spans(len(scores), max(1, (1 << 18) // len(columns)))
        return np.concatenate(
            parallel_map(lambda span: _row_areas(scores[span], marks[span], self._is_auc), chunks)
        )

    def _prepare_samples(self, rows: Rows, problems: Problems) -> Scorer:
        values = self._of_examples(rows)
        if not self._is_auc and np.isnan(values).any():
            warn(f"{self.name} counts as 0 for the examples that have no true label.")
            values = np.nan_to_num(values)

        def score(weights: Weights) -> float:
            mass = weighted(problems.mass, weights)
            return float(values.mean() if mass is None else (values * mass)[mass > 0].sum() / mass.sum())

        return score

    def _placements(self, rows: Rows) -> Placements | None:
        problems = self._problems(rows)
        ranking = None if problems.is_weighted else self._binary(problems)
        return ranking.placements() if ranking else None

    def _error_bound(self, rows: Rows) -> float:
        """The most that any order within the bins could change the value, rounded up to two figures."""
        problems = self._problems(rows)
        if (ranking := self._binary(problems)) is not None:
            rankings = [ranking]
        elif self.average == "micro":
            rankings = [problems.joint(self._columns(problems))]
        else:
            rankings = [problems.ranking(column) for column in self._columns(problems)]
        bound = max(map(self._room_in_ties, rankings))
        if not bound:
            return 0.0
        digits = 1 - math.floor(math.log10(bound))
        return min(1.0, math.ceil(round(bound * 10.0**digits, 6)) / 10**digits)

    def _room_in_ties(self, ranking: Ranking) -> float:
        _, true, false = ranking.steps()
        if not (len(true) and true[-1] and false[-1]):
            return 0.0
        positives, negatives = np.diff(true, prepend=0), np.diff(false, prepend=0)
        if self._is_auc:
            rate = self.max_fpr or 1.0
            widths = np.diff(np.minimum(false / false[-1], rate), prepend=0)
            # A whole step can be off by half its rectangle, and one that max_fpr cuts by all of what is left.
            room = (positives / true[-1] * widths * np.where(false / false[-1] > rate, 1, 0.5)).sum()
            return float(room / (2 * rate - rate**2))
        with np.errstate(invalid="ignore"):
            binned, best = true / (true + false), true / (true + false - negatives)
            worst = np.where(false > 0, (true - positives) / (true - positives + false), 1)
        return float((positives * np.maximum(best - binned, binned - worst))[positives > 0].sum() / true[-1])


def _each(function: Callable[[Ranking], Any], rankings: list[Ranking], problems: Problems) -> list[Any]:
    if len(problems.scores) < _WORTH_THREADS:
        return [function(ranking) for ranking in rankings]
    return parallel_map(function, rankings)


def _row_areas(scores: Array, marks: Array, is_auc: bool) -> Array:
    """Each row as a problem of its own."""
    order = np.argsort(-scores, axis=1)
    scores, marks = np.take_along_axis(scores, order, axis=1), np.take_along_axis(marks, order, axis=1)
    width = scores.shape[1]
    starts_tie = np.diff(scores, axis=1, prepend=np.inf, append=-np.inf) != 0
    # For each score, how many of its row are above it, and how many reach it.
    above = np.maximum.accumulate(np.where(starts_tie[:, :-1], np.arange(width), 0), axis=1)
    reached = np.minimum.accumulate(
        np.where(starts_tie[:, 1:], np.arange(1, width + 1), width)[:, ::-1], axis=1
    )[:, ::-1]
    running = np.pad(marks.cumsum(axis=1), ((0, 0), (1, 0)))
    found, positives = np.take_along_axis(running, reached, axis=1), running[:, -1]
    with np.errstate(invalid="ignore"):
        if not is_auc:
            return np.asarray((marks * found / reached).sum(axis=1) / positives)
        wrong = (above - np.take_along_axis(running, above, axis=1) + reached - found) / 2
        return np.asarray(1 - (marks * wrong).sum(axis=1) / (positives * (width - positives)))
