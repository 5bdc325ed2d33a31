"""Intervals and p-values in closed form."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from jaeda.core.measure import Placements
from jaeda.core.rows import Array

NORMAL = NormalDist()


def critical_z(level: float) -> float:
    return NORMAL.inv_cdf((1 + level) / 2)


def wilson(successes: float, trials: float, level: float) -> tuple[float, float]:
    z = critical_z(level)
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def delong_error(placements: Placements) -> float:
    """The standard error of an AUC, or of a difference of two; NaN unless each class has two examples."""
    variance = 0.0
    for values, counts in zip(placements[:2], placements[2:], strict=True):
        assert values is not None
        size = len(values) if counts is None else float(counts.sum())
        if size < 2:
            return math.nan
        spread = np.average((values - np.average(values, weights=counts)) ** 2, weights=counts)
        variance += spread / (size - 1)
    return math.sqrt(variance)


def normal_p(difference: float, error: float) -> float:
    if error == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / error / math.sqrt(2))


def paired_t(differences: Array, clusters: "Array | None", level: float) -> tuple[float, float]:
    """The p-value and the interval's half width. With clusters, the error is the cluster-robust one."""
    from scipy.special import stdtr, stdtrit

    mean = float(differences.mean())
    residuals = differences - mean
    if clusters is not None:
        residuals = np.bincount(clusters, residuals)[np.unique(clusters)]
    freedom = len(residuals) - 1
    if freedom < 1:
        return math.nan, math.nan
    error = math.sqrt(float((residuals**2).sum()) * len(residuals) / freedom) / len(differences)
    p_value = float(mean == 0) if error == 0 else float(2 * stdtr(freedom, -abs(mean) / error))
    return p_value, error * float(stdtrit(freedom, (1 + level) / 2))


def mcnemar(wins: int, losses: int) -> float:
    """The exact, two-sided test."""
    from scipy.special import bdtr

    return 1.0 if wins == losses else min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    adjusted = list(p_values)
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None and not math.isnan(p))
    largest = 0.0
    for rank, (p_value, index) in enumerate(ranked):
        adjusted[index] = largest = max(largest, min(1.0, (len(ranked) - rank) * p_value))
    return adjusted
