"""Precision, recall and their kin: a ratio of counts for each class, and an average over the classes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from jaeda.classification._classes import indices_of, positive_among
from jaeda.classification._counts import Tally, plain_binary
from jaeda.classification._decisions import Decisions, counted
from jaeda.classification._indicators import Indicators
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.measure import Measure, Scorer, Value, Weights
from jaeda.core.rows import Array, Label, Rows


@dataclass(frozen=True, eq=False)
class Rate:
    name: str
    fraction: Callable[[Tally], tuple[Any, Any]]
    empty: str
    """Why the fraction is 0 ÷ 0."""

    is_proportion: bool = True


def negatives(tally: Tally) -> Any:
    """Rounding of weighted sums must not leave a trace of negatives where there are none."""
    left = tally.total - tally.actual
    return left * (left > 1e-13 * tally.total)


PRECISION = Rate("precision", lambda t: (t.hits, t.predicted), "nothing is predicted")
RECALL = Rate("recall", lambda t: (t.hits, t.actual), "nothing is true")
FALL_OUT = Rate("fall_out", lambda t: (t.predicted - t.hits, negatives(t)), "there is no true negative")
SPECIFICITY = Rate(
    "specificity", lambda t: (negatives(t) - (t.predicted - t.hits), negatives(t)), FALL_OUT.empty
)


@lru_cache(maxsize=16)
def f_score(beta: float, name: str) -> Rate:
    of_precision = 1 / (1 + beta * beta)  # In this form a huge beta gives recall, not an overflow.

    def fraction(tally: Tally) -> tuple[Any, Any]:
        return tally.hits, of_precision * tally.predicted + (1 - of_precision) * tally.actual

    return Rate(name, fraction, "nothing is true or predicted", is_proportion=False)


F1 = f_score(1.0, "f1")


def shares(rate: Rate, tally: Tally, fill: float) -> Array:
    top, bottom = rate.fraction(tally)
    return np.divide(top, bottom, out=np.full(len(top), fill), where=bottom > 0).clip(0, 1)  # type: ignore[no-any-return]


def picked(tally: Tally, indices: Sequence[int] | Array) -> Tally:
    """The index -1 stands for a class that never occurs."""
    hits, predicted, actual = (np.append(totals, 0.0)[indices] for totals in tally[:3])
    return Tally(hits, predicted, actual, tally.total)


class Averaged:
    def __init__(
        self,
        rate: Rate,
        average: str | None,
        labels: Any,
        pos_label: Label,
        zero_division: Any,
        threshold: float | None,
    ) -> None:
        self._rate, self._average, self._labels, self._pos_label = rate, average or "none", labels, pos_label
        self._warns = zero_division == "warn"
        self._fill = 0.0 if self._warns else float(zero_division)
        self._statistic = Decisions(threshold, labels if average == "samples" else None)

    def measure(self) -> Measure:
        by_example = self._average == "samples"
        return Measure(
            self._statistic,
            self._prepare_binary
            if self._average == "binary"
            else self._prepare_samples
            if by_example
            else self._prepare,
            needs=self._statistic.needs,
            swappable=True,
            per_unit=self._of_examples if by_example else None,
            proportion=self._proportion if self._average == "binary" and self._rate.is_proportion else None,
            keys=self._keys if self._average == "none" else None,
        )

    def _prepare_binary(self, rows: Rows) -> Scorer:
        tally = self._positive_tally(rows)
        return lambda weights: self._share(tally(weights))

    def _positive_tally(self, rows: Rows) -> Callable[[Weights], Tally]:
        if plain := plain_binary(rows, self._pos_label):
            return lambda weights: plain if weights is None else self._any_positive_tally(rows)(weights)
        return self._any_positive_tally(rows)

    def _any_positive_tally(self, rows: Rows) -> Callable[[Weights], Tally]:
        counts = counted(rows, self._pos_label, self._labels)
        if isinstance(counts, Indicators) or len(counts.classes) > 2:
            multilabel = isinstance(counts, Indicators)
            raise InputError(
                f"average=binary needs two classes, but "
                f"{'the data is multilabel' if multilabel else f'there are {listing(counts.classes)}'}. "
                f"Choose average=macro, micro, weighted{', samples' * multilabel} or none."
            )
        known = sorted(
            {*counts.classes, *rows["truth"].names}
        )  # A slice may lack a class that the whole has.
        positive = positive_among(known, self._pos_label)
        index = counts.classes.index(positive) if positive in counts.classes else None

        def of_positive(weights: Weights) -> Tally:
            hits, predicted, actual, total, _ = counts.tally(weights)
            if index is None:
                return Tally(0.0, 0.0, 0.0, total)
            return Tally(hits[index], predicted[index], actual[index], total)

        return of_positive

    def _share(self, tally: Tally) -> float:
        top, bottom = self._rate.fraction(tally)
        if bottom > 0:
            return float(min(1.0, max(0.0, top / bottom)))
        self._warn("")
        return self._fill

    def _warn(self, where: str) -> None:
        if self._warns:
            warn(
                f"{self._rate.name} counts as 0{where}, where {self._rate.empty}. "
                "Choose another value with zero_division."
            )

    def _proportion(self, rows: Rows) -> tuple[float, float] | None:
        return None if "sample_weight" in rows else self._rate.fraction(self._positive_tally(rows)(None))

    def _keys(self, rows: Rows) -> Sequence[Label]:
        return list(self._labels or counted(rows, self._pos_label, None).classes)

    def _prepare(self, rows: Rows) -> Scorer:
        counts, names = counted(rows, self._pos_label, self._labels), self._keys(rows)
        chosen = self._labels and chosen_classes(self._labels, counts.classes, isinstance(counts, Indicators))
        if self._pos_label != 1 and indices_of([self._pos_label], counts.classes, required=False) == [-1]:
            warn(f"pos_label is {listing([self._pos_label])}, which is not a label of this data.")

        def score(weights: Weights) -> Value:
            tally = counts.tally(weights)
            tally = tally if chosen is None else picked(tally, chosen)
            if self._average == "micro":
                classes = np.count_nonzero(np.broadcast_to(tally.present, len(names)))
                return self._share(
                    Tally(tally.hits.sum(), tally.predicted.sum(), tally.actual.sum(), tally.total * classes)
                )
            values = np.where(tally.present, shares(self._rate, tally, self._fill), np.nan)
            if weights is None and len(empty := np.flatnonzero(self._rate.fraction(tally)[1] <= 0)):
                self._warn(f" for {listing(names[index] for index in empty.tolist())}")
            if self._average == "none":
                return values
            return _mean(values, tally.actual if self._average == "weighted" else None)

        return score

    def _multilabel(self, rows: Rows) -> Indicators:
        counts = counted(rows, self._pos_label, None)
        if not isinstance(counts, Indicators):
            raise InputError("average=samples needs multilabel data. For one label an example, see accuracy.")
        return counts

    def _of_examples(self, rows: Rows) -> Array:
        return shares(self._rate, self._multilabel(rows).of_examples(), self._fill)

    def _prepare_samples(self, rows: Rows) -> Scorer:
        counts, values = self._multilabel(rows), self._of_examples(rows)
        if (self._rate.fraction(counts.of_examples())[1] <= 0).any():
            self._warn(" for some examples")
        return lambda weights: _mean(values, counts.masses(weights), weights)


def chosen_classes(labels: Sequence[Label], classes: Sequence[Label], required: bool) -> Array:
    chosen = indices_of(labels, classes, required=required)
    if max(chosen) < 0:
        warn(f"None of labels occurs in this data, which has {listing(classes)}.")
    return np.array(chosen)


def _mean(values: Array, masses: "Array | None", otherwise: Weights = None) -> float:
    """Leaves NaN out. If what remains weighs nothing, it falls back on other masses, as scikit-learn does."""
    known = ~np.isnan(values)
    for mass in (masses, otherwise):
        mass = known if mass is None else mass * known
        if total := mass.sum():
            return float((np.where(known, values, 0) * mass).sum() / total)
    return math.nan
