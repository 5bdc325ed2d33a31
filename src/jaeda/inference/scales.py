"""From a standard error to an interval, on the scale that suits the metric's range."""

import math
from typing import NamedTuple

from jaeda.inference.deviations import StandardError
from jaeda.inference.formulas import critical_t, critical_z, jeffreys, wilson

Ends = tuple[float, float]


class Range(NamedTuple):
    bottom: float
    top: float

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.top - self.bottom)

    def share(self, value: float) -> float:
        return min(max((value - self.bottom) / (self.top - self.bottom), 0.0), 1.0)

    def at(self, shares: Ends) -> Ends:
        low, high = (self.bottom + share * (self.top - self.bottom) for share in shares)
        return low, high

    def student(self, value: float, error: StandardError, level: float) -> Ends:
        """Between two bounds, Wilson's at the effective size. With one, on the log of the gap to it."""
        t = critical_t(level, error.freedom)
        half, below, above = t * error.se, value - self.bottom, self.top - value
        if half == 0 or not min(below, above) > 0 or min(below, above) == math.inf:
            return value - half, value + half
        if self.is_finite:
            trials = below / error.se * above / error.se
            return self.at(wilson(self.share(value) * trials, trials, t))
        factor = math.exp(min(half / min(below, above), 700))
        if above == math.inf:
            return self.bottom + below / factor, self.bottom + below * factor
        return self.top - above * factor, self.top - above / factor

    def jeffreys(self, value: float, error: StandardError, level: float, trials: float) -> Ends:
        widening = critical_t(level, error.freedom) / critical_z(level)
        se = error.se / (self.top - self.bottom)
        return self.at(jeffreys(self.share(value), se, trials, level, widening))

    def unseen(self, value: float, trials: float, level: float) -> Ends:
        """If all units score alike: Wilson's bound on the share of those that do not, put at either end."""
        share = wilson(0, trials, critical_z(level))[1]
        low, high = (value + share * (end - value) if math.isfinite(end) else value for end in self)
        return low, high
