"""Intervals and p-values in closed form."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from jaeda.core.rows import Array

NORMAL = NormalDist()


def critical_z(level: float) -> float:
    return NORMAL.inv_cdf((1 + level) / 2)


def critical_t(level: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + level) / 2))


def wilson(successes: float, trials: float, z: float) -> tuple[float, float]:
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def jeffreys(share: float, se: float, trials: float, level: float, widening: float) -> tuple[float, float]:
    """The Bayesian bootstrap of a mean of `trials` scores in [0, 1], with half a further unit at each end.

    The posterior is taken as the beta distribution of its mean and variance, so a proportion gets Jeffreys'
    interval. `widening` multiplies its spread.
    """
    from scipy.special import betaincinv

    mean = (trials * share + 0.5) / (trials + 1)
    squares = trials * (max(trials - 1, 1) * se**2 + (share - mean) ** 2) + (mean**2 + (1 - mean) ** 2) / 2
    variance = widening**2 * squares / ((trials + 1) * (trials + 2))
    size = max(mean * (1 - mean) / variance - 1, 0.5)
    low, high = betaincinv(size * mean, size * (1 - mean), [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def normal_p(difference: float, error: float) -> float:
    if error == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / error / math.sqrt(2))


def student_p(difference: float, error: float, freedom: float) -> float:
    from scipy.special import stdtr

    return float(difference == 0) if error == 0 else float(2 * stdtr(freedom, -abs(difference) / error))


def error_of_mean(values: Array, clusters: "Array | None") -> tuple[float, int]:
    """With its degrees of freedom. With clusters, the error is the plain cluster-robust one."""
    residuals = values - values.mean()
    if clusters is not None:
        residuals = np.bincount(clusters, residuals)[np.bincount(clusters) > 0]
    if (freedom := len(residuals) - 1) < 1:
        return math.nan, 0
    return math.sqrt(float((residuals**2).sum()) * len(residuals) / freedom) / len(values), freedom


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
