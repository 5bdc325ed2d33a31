"""An interval from random halves, for a metric whose bias the bootstrap would double instead of remove.

Interpolated precision is a running maximum, which noise can only raise. A half varies about the whole as
the whole does about the population, and the halves' mean shows how the bias grows when the data is halved.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaeda.core.rows import Array
from jaeda.inference.bootstrap import Estimate, Resampled, percentiles, values_under
from jaeda.inference.resampling import seeds
from jaeda.inference.settings import Settings

_BIAS_GROWTHS = (2 ** (1 / 2), 2 ** (2 / 3))
"""With half the units. mAP's bias shrinks as between n^(−1/2) and n^(−2/3); the interval allows for both."""


def halved(estimates: Sequence[Estimate], settings: Settings) -> list[Array]:
    return values_under(
        estimates, lambda scheme: (scheme.half, seeds(settings.seed, settings.resamples, 2)), "Resampling"
    )


def subsample(estimates: Sequence[Estimate], settings: Settings) -> list[Resampled]:
    assert settings.level is not None
    drawn = halved(estimates, settings)
    return [
        _without_bias(estimate, percentiles(estimate, values, settings.level))
        for estimate, values in zip(estimates, drawn, strict=True)
    ]


def _without_bias(estimate: Estimate, halves: Resampled) -> Resampled:
    finite = np.isfinite(halves.values)
    with np.errstate(all="ignore"):
        growth = np.where(finite, halves.values, 0).sum(axis=0) / finite.sum(axis=0) - estimate.value
    growth = np.where(np.isfinite(growth), growth, 0)
    # From the halves to the whole, then to the population.
    shifts = [growth + growth / (factor - 1) for factor in _BIAS_GROWTHS]
    # With many rare classes the bias exceeds the error. The interval is then stretched to hold what test
    # sets measure too: this one's value, and that of its halves.
    low = np.minimum(halves.low - np.maximum(*shifts), estimate.value + np.minimum(growth, 0))
    high = np.maximum(halves.high - np.minimum(*shifts), estimate.value + np.maximum(growth, 0))
    return replace(halves, low=low, high=high)
