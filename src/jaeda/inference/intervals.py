"""Each metric's interval, by the method that suits it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.core.errors import InputError, collecting_warnings, warn
from jaeda.core.measure import Value
from jaeda.inference.bootstrap import Estimate, bootstrap
from jaeda.inference.design import MetricSample, ResamplingScheme
from jaeda.inference.formulas import critical_z, delong_error, wilson
from jaeda.inference.settings import Settings
from jaeda.inference.subsample import subsample

_ENOUGH_CLUSTERS = 10
_RESAMPLED = {"bootstrap": bootstrap, "bca": bootstrap, "subsample": subsample}
_NEEDS = {
    "wilson": "a proportion of independent units, without weights or clusters",
    "delong": "a binary AUC with two examples of each class, without weights or clusters",
}


@dataclass(frozen=True)
class Interval:
    low: Value
    high: Value
    method: str
    undefined: int = 0


def intervals(
    subjects: Sequence[MetricSample], settings: Settings, *, strict: bool = True
) -> list[Interval | None]:
    """A method that suits none of the metrics is an error if `strict`; else those get their usual one."""
    found: list[Interval | None] = [None] * len(subjects)
    if settings.level is None:
        return found
    wanted = [index for index, subject in enumerate(subjects) if has_interval(subject)]
    estimates, unsuited = {}, []
    with collecting_warnings(), np.errstate(all="ignore"):
        for index in wanted:
            if settings.method not in _RESAMPLED:
                found[index] = _closed_form(subjects[index], settings.level)
            if settings.method in _NEEDS and getattr(found[index], "method", None) != settings.method:
                unsuited.append(subjects[index].metric.spec)
        if strict and unsuited and len(unsuited) == len(wanted):
            raise InputError(f"{_unsuited(settings, unsuited)} Use method=bootstrap or bca.")
        estimates = {index: _estimate(subjects[index]) for index in wanted if found[index] is None}
    if unsuited:
        warn(f"{_unsuited(settings, unsuited)} The usual method is used there.")
    for index in [index for index, estimate in estimates.items() if estimate.design.draws < 2]:
        warn(f"{subjects[index].metric.spec} has no interval: there is only one unit or cluster to resample.")
        del estimates[index]
    for index, estimate in estimates.items():
        if subjects[index].clusters is not None and estimate.design.draws < _ENOUGH_CLUSTERS:
            warn(f"With fewer than {_ENOUGH_CLUSTERS} clusters, resampled intervals are too narrow.")
    for method, resample in _RESAMPLED.items():
        chosen = {
            index: each for index, each in estimates.items() if _method(subjects[index], settings) == method
        }
        for index, drawn in zip(chosen, resample(list(chosen.values()), settings), strict=True):
            found[index] = Interval(drawn.low, drawn.high, method, drawn.undefined)
            if settings.method is None and np.ndim(drawn.low) == 0 and drawn.low == drawn.high:
                found[index] = (
                    _all_or_none(subjects[index], chosen[index].design, settings.level) or found[index]
                )
    return [each and _checked(each, subject, settings) for each, subject in zip(found, subjects, strict=True)]


def _method(subject: MetricSample, settings: Settings) -> str:
    usual = "subsample" if subject.metric.measure.biased_upward else "bootstrap"
    return str(settings.method) if settings.method in _RESAMPLED else usual


def _unsuited(settings: Settings, specs: Sequence[str]) -> str:
    needs = _NEEDS[str(settings.method)]
    return f"method={settings.method} needs {needs}, so it does not suit {', '.join(specs)}."


def has_interval(subject: MetricSample) -> bool:
    if reason := subject.metric.definition.no_interval:
        warn(f"{subject.metric.spec} has no interval: {reason[0].lower()}{reason[1:].rstrip('.')}.")
    return not reason and not np.isnan(subject.value).all()


def _closed_form(subject: MetricSample, level: float) -> Interval | None:
    measure = subject.metric.measure
    if subject.clusters is not None or np.ndim(subject.value):
        return None
    if measure.proportion and (counts := measure.proportion(subject.rows)) is not None and counts[1] > 0:
        return _wilson(subject, *counts, level)
    if measure.placements and (placements := measure.placements(subject.rows)) is not None:
        half = critical_z(level) * delong_error(placements)
        return None if math.isnan(half) else Interval(subject.value - half, subject.value + half, "delong")
    return None


def _wilson(subject: MetricSample, successes: float, trials: float, level: float) -> Interval:
    top = subject.metric.definition.bounds[1]
    low, high = wilson(float(successes), float(trials), level)
    return Interval(low * top, high * top, "wilson")


def _all_or_none(subject: MetricSample, design: ResamplingScheme, level: float) -> Interval | None:
    """With no success or no failure, resamples cannot vary. Each cluster then counts as one trial."""
    measure, share = subject.metric.measure, subject.value / subject.metric.definition.bounds[1]
    if not measure.proportion or share not in (0, 1):
        return None
    counts = measure.proportion(subject.rows)
    if counts is None and not measure.per_unit:
        return (
            None  # Only some units are trials, as the positives are for recall, and their number is hidden.
        )
    trials = design.draws if counts is None else min(design.draws, counts[1])
    return _wilson(subject, share * trials, trials, level) if trials else None


def _estimate(subject: MetricSample) -> Estimate:
    measure, rows = subject.metric.measure, subject.rows
    pooled = None
    if subject.clusters is None and not measure.groups:
        pooled = rows.cached(Estimate, lambda: measure.statistic.pooled(subject.rows))
    if pooled is None and subject.compact:
        raise InputError(
            f"A bootstrap interval of {subject.metric.spec} needs units, which keep_units=False discards."
        )
    rows = rows if pooled is None else pooled
    return Estimate(ResamplingScheme.of(subject, rows), measure.prepare(rows), subject.value)


def _checked(interval: Interval, subject: MetricSample, settings: Settings) -> Interval:
    spec, bounds = subject.metric.spec, subject.metric.definition.bounds
    if interval.undefined:
        warn(
            f"{spec} is undefined on {interval.undefined:,} of {settings.resamples:,} resamples. "
            "Its interval leaves them out."
        )
    low, high = np.clip(interval.low, *bounds), np.clip(interval.high, *bounds)
    if np.ndim(low):
        return Interval(low, high, interval.method, interval.undefined)
    if low == high and math.isfinite(low):
        warn(f"The interval of {spec} has no width: this data does not vary, so it understates the doubt.")
    return Interval(float(low), float(high), interval.method, interval.undefined)
