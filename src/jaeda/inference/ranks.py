"""Ranks, with intervals that hold together."""

import numpy as np

from jaeda.core.rows import Array


def ranks(values: Array) -> Array:
    """1 for the highest. Values that are equal but for rounding share a rank, and NaN comes last."""
    values = np.where(np.isnan(values), -np.inf, values)
    higher = (values > values[:, np.newaxis]) & ~np.isclose(values, values[:, np.newaxis], 1e-12, 0)
    return np.asarray(1 + higher.sum(axis=1))


def rank_intervals(beats: Array) -> tuple[Array, Array]:
    """`beats[i, j]` says that system i is significantly ahead of j, by tests that control the family's error.

    If no such finding is wrong, every true rank lies in its interval (Al Mohamad, Goeman and van Zwet 2022).
    """
    return 1 + beats.sum(axis=0), len(beats) - beats.sum(axis=1)
