"""A standard error in parts. Two systems' parts subtract, so a system's serve all its pairs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaeda.core.measure import Placements, Value
from jaeda.core.rows import Array
from jaeda.inference.bootstrap import centred, count_undefined

_ROUNDING = 1e-14


@dataclass(slots=True)
class Deviations:
    values: Array
    """A line for each part, scaled so that their squares add up to the variance."""

    freedom: float
    """The degrees of freedom that the variance would have if the units' scores were normal."""

    repeats: "Array | None" = None
    """How many identical parts each line stands for."""

    bias: Value = 0.0
    undefined: int = 0
    of_units: bool = True
    """Whether the parts are units or groups of them, and so show how heavy their tails are."""

    def __sub__(self, other: "Deviations") -> "Deviations":
        undefined = max(self.undefined, other.undefined)
        return Deviations(
            self.values - other.values, self.freedom, self.repeats, 0.0, undefined, self.of_units
        )

    def entry(self, index: int) -> "Deviations":
        bias = self.bias[index] if isinstance(self.bias, np.ndarray) else self.bias
        return Deviations(
            self.values[:, index], self.freedom, self.repeats, bias, self.undefined, self.of_units
        )

    def error(self, size: float) -> "StandardError":
        """Of a single number. An error that is mere rounding of a value of that size is 0.

        Heavy tails make the variance less certain, which Satterthwaite's degrees of freedom allow for.
        """
        squares = self.values * self.values
        weighted = squares if self.repeats is None else squares * self.repeats
        variance = float(np.add.reduce(weighted))
        if not math.sqrt(variance) > _ROUNDING * abs(size):
            return StandardError(0.0 if variance >= 0 else math.nan, self.freedom)
        parts = len(squares) if self.repeats is None else float(self.repeats.sum())
        excess = 0.0
        if self.of_units and parts > 3:
            excess = (
                float(np.add.reduce(weighted / variance * squares)) / variance
                - (parts - 3) / (parts - 1) / parts
            )
        return StandardError(
            math.sqrt(variance), min(self.freedom, 2 / excess) if excess > 0 else self.freedom
        )


class StandardError(NamedTuple):
    se: float
    freedom: float


def of_jackknife(
    left_out: Array, value: Value, shares: "Array | None", repeats: "Array | None" = None
) -> Deviations:
    """From the values without each part, which hold these shares of the units, or equal ones.

    For a mean this is the CR2 variance, with Bell and McCaffrey's (2002) degrees of freedom.
    """
    changes, count = left_out - value, len(left_out)
    if shares is None and changes.ndim == 1 and math.isfinite(total := float(np.add.reduce(changes))):
        kept = 1 - 1 / count
        return Deviations((changes - total / count) * math.sqrt(kept), count - 1, None, kept * total)
    shares = np.full(count, 1 / count) if shares is None else shares
    times = np.ones(count) if repeats is None else repeats
    defined, lines = np.isfinite(changes), (-1,) + (1,) * (changes.ndim - 1)
    changes, rest = np.where(defined, changes, 0), defined * (1 - shares).reshape(lines)
    masses = rest * times.reshape(lines)
    bias = (masses * changes).sum(axis=0)
    values = (changes - bias / masses.sum(axis=0)) * np.sqrt(rest)
    overlaps = shares**2 / (1 - shares)
    freedom = 1 / float((times * (shares**2 - overlaps**2)).sum() + (times * overlaps).sum() ** 2)
    return Deviations(values, freedom, repeats, bias, count_undefined(np.where(defined, 0, np.nan)))


def of_resamples(values: Array, draws: int) -> Deviations:
    """The bootstrap's variance is that of the sample, which is (n − 1) ÷ n of the population's."""
    scaled = centred(values) * math.sqrt(draws / (draws - 1))
    return Deviations(scaled, draws - 1, undefined=count_undefined(values), of_units=False)


def of_placements(placements: Placements) -> Deviations:
    """DeLong's variance of an AUC. A class with one example adds nothing to it."""
    values, repeats, sizes = [], [], placements.sizes
    for (shares, counts), size in zip(placements.sides, sizes, strict=True):
        values.append((shares - np.average(shares, weights=counts)) / math.sqrt(size * max(size - 1, 1)))
        repeats.append(np.ones(len(shares)) if counts is None else counts)
    return Deviations(np.concatenate(values), sum(sizes) - 1, np.concatenate(repeats))
