"""A metric's value without each unit, cluster or group of units, by the quickest way that it allows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jaeda.core.additive import Summed
from jaeda.core.measure import Value
from jaeda.core.rows import Array, Rows
from jaeda.inference.deviations import Deviations, of_jackknife, of_placements
from jaeda.inference.resampling import ResamplingScheme, replicates
from jaeda.inference.sample import MetricSample

MOST_PARTS = 200


def without_scoring(sample: MetricSample, scheme: ResamplingScheme) -> Deviations | None:
    """In one pass however many the units are, if the metric is an AUC, a function of totals or a mean."""
    measure = sample.metric.measure
    if not isinstance(sample.value, float):
        return None
    if scheme.groups is None and sample.placements:
        return of_placements(sample.placements)
    if sample.compact or scheme.cells is not None:
        return None
    shares = None if scheme.groups is None else np.bincount(scheme.groups) / scheme.rows
    if measure.of_totals and (terms := measure.statistic.terms(sample.rows)):
        values = np.asarray(measure.of_totals(_LeftOut(terms, scheme.groups, shares)))
        # A variance from sums of squares cancels if the mean is far from 0.
        if math.isclose(values[-1], sample.value, rel_tol=1e-11, abs_tol=1e-14):
            return of_jackknife(values[:-1], values[-1], shares)
    if (scores := sample.unit_scores()) is not None:
        counted = ~np.isnan(scores)
        terms = Rows(
            len(scores), {"residual": np.where(counted, scores - sample.value, 0), "counted": counted}
        )
        totals = _LeftOut(terms, scheme.groups, shares)
        values = totals["residual"] / totals["counted"]
        return of_jackknife(values[:-1], values[-1], shares)
    return None


def by_scoring(
    sample: MetricSample, scheme: ResamplingScheme, scorer: Callable[[Array], Value], seed: int
) -> Deviations:
    measure, parts = sample.metric.measure, scheme.jackknife(seed, MOST_PARTS)
    is_total = measure.counts or isinstance(measure.statistic, Summed)

    def weights(part: int) -> Array:
        return parts.without(part) / (1 - parts.shares[part]) if is_total else parts.without(part)

    (values,) = replicates(weights, range(len(parts.shares)), [scorer], "Jackknife")
    deviations = of_jackknife(values, sample.value, parts.shares, parts.repeats)
    if parts.overlap:  # Chance does not cancel between such parts, and would be taken for bias.
        deviations.bias = 0.0
    return deviations


class _LeftOut:
    """Totals without each unit or group, scaled up to the size of the sample; and last, those of all."""

    def __init__(self, terms: Rows, groups: "Array | None", shares: "Array | None") -> None:
        self._terms, self._groups, self._shares, self.facts = terms, groups, shares, terms.facts

    def __getitem__(self, name: str) -> Any:
        parts = self._terms[name]
        if self._groups is not None:
            lines = [np.bincount(self._groups, line) for line in parts.reshape(len(parts), -1).T]
            parts = np.transpose(lines).reshape(-1, *parts.shape[1:])
        totals = np.empty((len(parts) + 1, *parts.shape[1:]))
        rest = totals[:-1]
        totals[-1] = np.add.reduce(parts, axis=0, dtype=np.float64)
        np.subtract(totals[-1:], parts, out=rest)
        np.divide(rest.T, 1 - (1 / len(parts) if self._shares is None else self._shares), out=rest.T)
        return totals

    @property
    def units(self) -> Value:
        parts = self._terms.size if self._shares is None else len(self._shares)
        return np.full(parts + 1, float(self._terms.size))
