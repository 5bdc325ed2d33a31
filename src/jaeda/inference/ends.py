"""An interval's ends from a count of successes, or from a standard error and a bias."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from jaeda.core.measure import Value
from jaeda.core.rows import Array
from jaeda.inference.deviations import Deviations, StandardError
from jaeda.inference.formulas import critical_z, wilson
from jaeda.inference.sample import MetricSample
from jaeda.inference.scales import Ends, Range


@dataclass(frozen=True, slots=True)
class Interval:
    low: Value
    high: Value
    se: Value
    method: str
    undefined: int = 0


def of_proportion(sample: MetricSample, level: float) -> Interval:
    assert sample.metric.measure.proportion
    successes, trials = map(float, sample.metric.measure.proportion(sample.rows) or ())
    span, share = _reach(sample), successes / trials
    se = math.sqrt(share * (1 - share) / (trials - 1)) if trials > 1 else math.nan
    return Interval(
        *span.at(wilson(successes, trials, critical_z(level))), se * (span.top - span.bottom), "wilson"
    )


def _reach(sample: MetricSample) -> Range:
    """What single units can score: the metric's range, with its open ends closed where that is known."""
    measure, bounds = sample.metric.measure, Range(*sample.metric.definition.bounds)
    if measure.failure is not None:
        return Range(*(end if math.isfinite(end) else measure.failure for end in bounds))
    is_share = not bounds.is_finite and measure.proportion and measure.proportion(sample.rows)
    return Range(0, 1) if is_share else bounds


def _trials(sample: MetricSample, draws: int, entry: int | None) -> float:
    """How many independent things would have had to differ, for a value that does not vary."""
    support = sample.support
    if support is None and (proportion := sample.metric.measure.proportion):
        support = (proportion(sample.rows) or (0, None))[1]
    return draws if support is None else min(draws, _of_entry(support, entry))


def _of_entry(values: Any, entry: int | None) -> float:
    return float(values if entry is None else values[entry])


def of_deviations(
    sample: MetricSample, deviations: Deviations, draws: int, method: str, level: float
) -> Interval:
    """The interval holds the value, the interval around it, and that around the value less its bias."""
    bounds = Range(*sample.metric.definition.bounds)

    def of_entry(entry: int | None) -> tuple[float, float, float]:
        if math.isnan(value := _of_entry(sample.value, entry)):
            return math.nan, math.nan, math.nan
        own = deviations if entry is None else deviations.entry(entry)
        se, freedom = own.error(value)
        around: Callable[[float], Ends]
        if method == "jeffreys":
            has_support = se > 0 and sample.support is not None
            trials = _of_entry(sample.support, entry) if has_support else _trials(sample, draws, entry)
            error = StandardError(se if se > 0 else 0.0, own.freedom)
            if sample.is_mean_of_classes:  # Each class may hide a tail, where a lone share has but one.
                sizes = sample.class_sizes[sample.class_sizes > 0]
                unseen = math.sqrt((0.25 / ((sizes + 1.0) * (sizes + 2.0))).sum()) / len(sizes)
                error = StandardError(
                    math.hypot(error.se, unseen * (bounds.top - max(bounds.bottom, 0))), freedom
                )
            around = partial(bounds.jeffreys, error=error, level=level, trials=trials)
        elif se == 0:
            around = partial(_reach(sample).unseen, trials=max(_trials(sample, draws, entry), 1), level=level)
        else:
            around = partial(bounds.student, error=StandardError(se, freedom), level=level)
        ends = [*around(value), value]
        if abs(own.bias) > 1e-6 * se > 0:
            ends += around(min(max(value - own.bias, bounds.bottom), bounds.top))
        return min(ends), max(ends), se

    undefined = 0 if method == "jeffreys" else deviations.undefined
    if isinstance(sample.value, float):
        low, high, se = of_entry(None)
        if bounds == (-math.inf, math.inf) and _are_shares(sample.unit_scores()):
            low, high = max(low, 0.0), min(high, 1.0)
        return Interval(low, high, se, method, undefined)
    lows, highs, errors = np.array([of_entry(entry) for entry in range(len(sample.value))]).reshape(-1, 3).T
    return Interval(lows, highs, errors, method, undefined)


def _are_shares(scores: "Array | None") -> bool:
    """A mean of items' scores declares no range, but one of pass rates should not reach past 1."""
    return scores is not None and not ((scores < 0) | (scores > 1)).any()
