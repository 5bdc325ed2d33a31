"""Percentile and BCa intervals of any function of the weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.core.measure import Value
from jaeda.core.rows import Array
from jaeda.inference.formulas import NORMAL, critical_t, critical_z
from jaeda.inference.resampling import ResamplingScheme, by_scheme, replicates, seeds
from jaeda.inference.settings import Settings

_BCA_PARTS = 100


@dataclass(frozen=True)
class Estimate:
    scheme: ResamplingScheme
    scorer: Callable[[Array], Value]
    value: Value


@dataclass(frozen=True)
class Resampled:
    low: Value
    high: Value
    values: Array

    @property
    def undefined(self) -> int:
        return count_undefined(self.values)

    @property
    def se(self) -> Value:
        return np.sqrt((centred(self.values) ** 2).sum(axis=0))


def count_undefined(values: Array) -> int:
    """For an array of values, the count of its worst entry that is defined at all."""
    counts = np.isnan(values).sum(axis=0).ravel()
    return int(counts[counts < len(values)].max(initial=0) if values.ndim > 1 else counts[0])


@np.errstate(all="ignore")
def centred(values: Array) -> Array:
    """Resampled values less their mean, scaled so that the squares add up to the variance."""
    defined = ~np.isnan(values)
    count = defined.sum(axis=0)
    mean = np.where(defined, values, 0).sum(axis=0) / count
    return np.asarray(np.where(defined, values - mean, 0) / np.sqrt(count - 1))


Trials = tuple[Callable[[int], Array], Sequence[int]]
"""The weights for a key, and the keys to try."""


def values_under(
    estimates: Sequence[Estimate], trials_of: Callable[[ResamplingScheme], Trials], label: str
) -> list[Array]:
    """Each estimate's value in every trial. Estimates with one scheme share their weights."""
    values: dict[int, Array] = {}
    for scheme, members in by_scheme([estimate.scheme for estimate in estimates]):
        scorers = [estimates[member].scorer for member in members]
        values.update(zip(members, replicates(*trials_of(scheme), scorers, label), strict=True))
    return [values[index] for index in range(len(estimates))]


def resampled(estimates: Sequence[Estimate], settings: Settings) -> list[Array]:
    def trials(scheme: ResamplingScheme) -> Trials:
        return scheme.resample, seeds(settings.seed, settings.resamples, 0)

    return values_under(estimates, trials, "Resampling")


def expanded(estimates: Sequence[Estimate], settings: Settings) -> list[Resampled]:
    """Hesterberg's (2015) percentiles, which are moved outwards as far as Student's t is from the normal."""

    def level(draws: int) -> float:
        assert settings.level is not None
        return 2 * NORMAL.cdf(critical_t(settings.level, draws - 1) * (draws / (draws - 1)) ** 0.5) - 1

    drawn = zip(estimates, resampled(estimates, settings), strict=True)
    return [percentiles(estimate, values, level(estimate.scheme.draws)) for estimate, values in drawn]


def bootstrap(estimates: Sequence[Estimate], settings: Settings) -> list[Resampled]:
    assert settings.level is not None

    def jackknife(scheme: ResamplingScheme) -> Trials:
        parts = scheme.jackknife(settings.seed, _BCA_PARTS, alike=False)
        return parts.without, range(len(parts.shares))

    drawn = resampled(estimates, settings)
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
