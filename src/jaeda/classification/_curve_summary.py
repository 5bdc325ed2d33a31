"""An area or a point of each class's curve, and its average over classes, pairs of classes or examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.classification._batch import are_distributions, warn_of_sums
from jaeda.classification._bin_error import error_bound
from jaeda.classification._classes import indices_of, require_sorted, warn_if_positive_is_named
from jaeda.classification._codes import weighted
from jaeda.classification._many_areas import FEW_POSITIVES, column_areas, row_areas
from jaeda.classification._problems import Problems, problems_of
from jaeda.classification._ranking import Ranking
from jaeda.classification._scores import ClassScores, as_ranks
from jaeda.classification._tuning import OperatingPoint, Tunable
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.measure import Measure, Placements, Scorer, Value, Weights
from jaeda.core.rows import Array, Label, Rows
from jaeda.core.threads import parallel_map, spans

_WORTH_THREADS = 1 << 13


@dataclass(frozen=True)
class CurveSummary:
    """The area of "roc_auc" or "average_precision", or else an operating point."""

    name: str
    average: str | None
    labels: Sequence[Label] | None
    pos_label: Label
    logits: bool
    bins: int | None = None
    multi_class: str = "ovr"
    max_fpr: float | None = None
    point: OperatingPoint | None = None

    def measure(self) -> Measure:
        if self.bins and (self.average == "samples" or self.multi_class == "ovo"):
            raise InputError(
                "bins keeps a histogram a class, so it cannot serve average=samples or multi_class=ovo."
            )
        return Tunable(
            ClassScores(self.bins, self.logits),
            self._prepare,
            needs="probabilities" if self.bins and not self.logits else "scores",
            as_ranks=None if self.bins else as_ranks,
            smooth=self.point is None,
            support=None if self.average == "samples" else self._support,
            per_unit=self._of_examples if self.average == "samples" else None,
            placements=self._placements if self._is_auc and self._is_whole_area else None,
            keys=self._keys if self._is_each else None,
            facts=(lambda rows: {"error_bound": self._error_bound(rows)}) if self.bins else None,
            at_steps=self.point.at_steps if self.point else None,
        )

    @property
    def _is_auc(self) -> bool:
        return self.name == "roc_auc"

    @property
    def _is_each(self) -> bool:
        return self.average in ("none", None)

    @property
    def _is_whole_area(self) -> bool:
        return self.point is None and self.max_fpr in (None, 1)

    @property
    def _needs_negatives(self) -> bool:
        return self.point.needs_negatives if self.point else self._is_auc

    def _of(self, ranking: Ranking, weights: Weights) -> float:
        if self.point:
            return self.point.value(ranking.steps(weights))
        return ranking.auc(weights, self.max_fpr) if self._is_auc else ranking.average_precision(weights)

    def _support(self, rows: Rows) -> Value:
        problems = self._problems(rows)
        positives, negatives = problems.counts()
        counts = np.minimum(positives, negatives) if self._needs_negatives else positives
        if self._binary(problems) is not None:
            return float(counts[problems.positive_column()])
        counts = counts[self._columns(problems)]
        return float(counts.sum()) if self.average in ("micro", "weighted") else counts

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
            return warn_if_positive_is_named(self.pos_label)
        if self.multi_class == "raise":
            raise InputError(
                f"There are {len(problems.classes):,} classes. Choose multi_class=ovr (each class against "
                "the rest) or ovo (each pair of classes)."
            )
        if self.average == "samples":
            raise InputError("average=samples needs multilabel data.")
        if self.multi_class == "ovo" and (self.average == "micro" or self._is_each):
            raise InputError(
                f"multi_class=ovo takes average=macro or weighted, not {self.average or 'none'}."
            )
        if self.max_fpr not in (None, 1):
            raise InputError("max_fpr needs binary or multilabel data.")
        if problems.scores.ndim == 2 and not self.bins and not are_distributions(problems.scores):
            warn_of_sums()

    def _of_classes(self, problems: Problems, columns: list[int], weights: Weights) -> Array:
        values, left = np.full(len(problems.classes), np.nan), np.array(columns)
        if weights is None and problems.mass is None and not self.bins and self._is_whole_area:
            is_rare = problems.counts()[0] <= FEW_POSITIVES
            rows, own = problems.positives()
            if (chosen := is_rare[own]).any():
                values = column_areas(problems.scores, rows[chosen], own[chosen], self._is_auc)
            left = left[~is_rare[left]]
        values[left] = _each(lambda ranking: self._of(ranking, weights), left.tolist(), problems)
        return values[columns]

    def _prepare_classes(self, problems: Problems, columns: list[int]) -> Scorer:
        def score(weights: Weights) -> Value:
            values = self._of_classes(problems, columns, weights)
            if self._is_each:
                return values
            if self.average == "macro" and not np.isnan(values).any():
                return values.mean()
            sizes = problems.sizes(weighted(problems.mass, weights))[0][columns]
            if self.average == "weighted":
                return (values * sizes)[sizes > 0].sum() / sizes.sum()
            absent = listing(problems.classes[columns[index]] for index in np.flatnonzero(sizes == 0))
            if not problems.is_multilabel:
                if absent:
                    warn(f"{self.name} leaves out the classes that have no true example: {absent}.")
                return values[sizes > 0].sum() / np.count_nonzero(sizes)
            if self._needs_negatives:
                return math.nan
            warn(f"{self.name} counts as 0 for the labels that are never true: {absent}.")
            return np.nan_to_num(values).mean()

        return score

    def _prepare_pairs(self, problems: Problems, columns: list[int]) -> Scorer:
        """Hand and Till (2001). One pass over a column gives its class against each of the others."""
        own, width = problems.own_columns(), len(problems.classes)

        def score(weights: Weights) -> float:
            areas = np.array(
                _each(lambda ranking: ranking.auc_against(own, width, weights), columns, problems)
            )
            sizes = np.bincount(own, weighted(problems.mass, weights), width)[columns]
            pairs = np.outer(sizes > 0, sizes > 0) & ~np.eye(len(columns), dtype=bool)
            sizes = sizes / sizes.sum()
            shares = np.add.outer(sizes, sizes)[pairs] if self.average == "weighted" else np.ones(pairs.sum())
            return float((areas[:, columns][pairs] * shares).sum() / shares.sum())

        return score

    def _of_examples(self, rows: Rows) -> Array:
        problems = self._problems(rows)
        if not problems.is_multilabel:
            raise InputError("average=samples needs multilabel data.")
        columns = self._columns(problems)
        scores, marks = problems.scores[:, columns], problems.marks()[:, columns]
        if not self._is_whole_area:
            return np.array(
                [self._of(Ranking(*example), None) for example in zip(scores, marks, strict=True)]
            )
        chunks = spans(len(scores), max(1, (1 << 18) // len(columns)))
        return np.concatenate(
            parallel_map(lambda span: row_areas(scores[span], marks[span], self._is_auc), chunks)
        )

    def _prepare_samples(self, rows: Rows, problems: Problems) -> Scorer:
        values = self._of_examples(rows)
        if not self._needs_negatives and np.isnan(values).any():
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
        problems = self._problems(rows)
        if (ranking := self._binary(problems)) is not None:
            rankings = [ranking]
        elif self.average == "micro":
            rankings = [problems.joint(self._columns(problems))]
        else:
            rankings = [problems.ranking(column) for column in self._columns(problems)]
        return error_bound(rankings, self._is_auc, self.max_fpr)


def _each(function: Callable[[Ranking], Value], columns: list[int], problems: Problems) -> list[Value]:
    rankings = [problems.ranking(column) for column in columns]
    if len(problems.scores) < _WORTH_THREADS:
        return [function(ranking) for ranking in rankings]
    return parallel_map(function, rankings)
