"""Percentile and BCa intervals of any function of the weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.core.measure import Value
from jaeda.core.rows import Array
from jaeda.inference.design import Design, by_design, replicates, seeds
from jaeda.inference.formulas import NORMAL, critical_z
from jaeda.inference.settings import Settings


@dataclass(frozen=True)
class Estimate:
    design: Design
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


def bootstrap(estimates: Sequence[Estimate], settings: Settings) -> list[Resampled]:
    assert settings.level is not None
    done = {}
    for design, members in by_design([estimate.design for estimate in estimates]):
        scorers = [estimates[member].scorer for member in members]
        drawn = replicates(
            design.resample, seeds(settings.seed, settings.resamples, 0), scorers, "Resampling"
        )
        left_out: Sequence[Array | None] = [None] * len(members)
        if settings.method == "bca":
            parts, without = design.jackknife(settings.seed)
            left_out = replicates(without, range(parts), scorers, "Jackknife")
        for member, values, jackknife in zip(members, drawn, left_out, strict=True):
            done[member] = percentiles(estimates[member], values, settings.level, jackknife)
    return [done[index] for index in range(len(estimates))]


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
