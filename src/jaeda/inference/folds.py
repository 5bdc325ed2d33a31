"""Nadeau and Bengio's (2003) correction for the folds of a cross-validation, whose training sets overlap."""

import math
from typing import NamedTuple

import numpy as np

from jaeda.core.rows import Array


class AcrossFolds(NamedTuple):
    mean: float
    sd: float
    se: float
    ci: tuple[float, float]
    p_value: float
    """Of a mean of 0."""


def across_folds(values: Array, level: float, bounds: tuple[float, float]) -> AcrossFolds:
    """From a score, or a difference of two, on each of k folds that trained on the other k − 1."""
    from scipy.special import stdtr, stdtrit

    folds = len(values)
    with np.errstate(invalid="ignore"):
        mean, sd = float(values.mean()), float(values.std(ddof=1))
    se = sd * math.sqrt(1 / folds + 1 / (folds - 1))
    half = se * float(stdtrit(folds - 1, (1 + level) / 2))
    p_value = float(mean == 0) if se == 0 else float(2 * stdtr(folds - 1, -abs(mean) / se))
    return AcrossFolds(mean, sd, se, (max(mean - half, bounds[0]), min(mean + half, bounds[1])), p_value)
