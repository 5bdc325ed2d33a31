"""Percentile and BCa intervals of any function of the weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.core.measure import Value
from jaeda.core.rows import Array
from jaeda.inference.design import ResamplingScheme, by_design, replicates, seeds
from jaeda.inference.formulas import NORMAL, critical_z
from jaeda.inference.settings import Settings


@dataclass(frozen=True)
class Estimate:
    design: ResamplingScheme
    scorer: Callable[[Array], Value]
    value: Value


@dataclass(frozen=True)
class Resampled:
    low: Value
    high: Value
    values: Array

    @property
    def undefined(self) -> int:
        """For an array of values, the count of its worst entry that is defined at all."""
        counts = np.isnan(self.values).sum(axis=0).ravel()
        return int(counts[counts < len(self.values)].max(initial=0) if self.values.ndim > 1 else counts[0])


Trials = tuple[Callable[[int], Array], Sequence[int]]
"""The weights for a key, and the keys to try."""


def values_under(
    estimates: Sequence[Estimate], trials_of: Callable[[ResamplingScheme], Trials], label: str
) -> list[Array]:
    """Each estimate's value in every trial. Estimates with one design share their weights."""
    values: dict[int, Array] = {}
    for design, members in by_design([estimate.design for estimate in estimates]):
        scorers = [estimates[member].scorer for member in members]
        values.update(zip(members, replicates(*trials_of(design), scorers, label), strict=True))
    return [values[index] for index in range(len(estimates))]


def bootstrap(estimates: Sequence[Estimate], settings: Settings) -> list[Resampled]:
    assert settings.level is not None

    def resamples(design: ResamplingScheme) -> Trials:
        return design.resample, seeds(settings.seed, settings.resamples, 0)

    def jackknife(design: ResamplingScheme) -> Trials:
        parts, without = design.jackknife(settings.seed)
        return without, range(parts)

    drawn = values_under(estimates, resamples, "Resampling")
    left_out: Sequence[Array | None] = [None] * len(estimates)
    if settings.method == "bca":
        left_out = values_under(estimates, jackknife, "Jackknife")
    return [
        percentiles(estimate, values, settings.level, rest)
        for estimate, values, rest in zip(estimates, drawn, left_out, strict=True)
    ]


def percentiles(
    estimate: Estimate, values: Array, level: float, jackknife: "Array | None" = None
) -> Resampled:
    value = estimate.value
    if values.ndim == 1:
        return Resampled(*_ends(value, values, jackknife, level), values)
    ends = [
        _ends(
            np.ravel(value)[entry],
            values[:, entry],
            None if jackknife is None else jackknife[:, entry],
            level,
        )
        for entry in range(values.shape[1])
    ]
    low, high = np.array(ends, np.float64).reshape(-1, 2).T
    return Resampled(low, high, values)


def _ends(value: float, values: Array, jackknife: "Array | None", level: float) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    if len(values) < 2 or np.isnan(value):
        return np.nan, np.nan
    shares = (
        [(1 - level) / 2, (1 + level) / 2] if jackknife is None else _bca(value, values, jackknife, level)
    )
    # Between two infinite values there is nothing to interpolate.
    low, high = np.quantile(values, shares, method="linear" if np.isfinite(values).all() else "nearest")
    return float(low), float(high)


def _bca(value: float, values: Array, jackknife: Array, level: float) -> list[float]:
    """Efron's (1987) bias-corrected and accelerated quantiles. Ties with the estimate count half."""
    tied = np.isclose(values, value, rtol=1e-12, atol=0)
    below = (np.count_nonzero((values < value) & ~tied) + np.count_nonzero(tied) / 2) / len(values)
    bias = NORMAL.inv_cdf(min(max(below, 0.5 / len(values)), 1 - 0.5 / len(values)))
    finite = jackknife[np.isfinite(jackknife)]
    influence = finite.mean() - finite if len(finite) else finite
    spread = float((influence**2).sum())
    acceleration = float((influence**3).sum()) / (6 * spread**1.5) if spread > 1e-200 else 0.0
    shifted = [bias - critical_z(level), bias + critical_z(level)]
    return [NORMAL.cdf(bias + z / max(1 - acceleration * z, 1e-9)) for z in shifted]
