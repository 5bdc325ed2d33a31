"""How large a difference a two-sided paired test finds, and how many units it needs."""

import math
from bisect import bisect_left

from jaeda.inference.formulas import NORMAL


def detectable(error: float, draws: int, level: float, power: float) -> float:
    """The least true difference that is significant with this chance, given its standard error."""
    from scipy.special import nctdtrinc, stdtrit

    critical = stdtrit(draws - 1, (1 + level) / 2)
    if draws > 10**6:  # t is normal here, and SciPy's search loses precision.
        return error * float(critical + NORMAL.inv_cdf(power))
    return error * float(nctdtrinc(draws - 1, 1 - power, critical))


def draws_needed(difference: float, error: float, draws: int, level: float, power: float) -> int:
    """The fewest independent draws that detect the difference, if `draws` of them gave this error."""
    spread = error * math.sqrt(draws)
    normal = math.ceil(((NORMAL.inv_cdf((1 + level) / 2) + NORMAL.inv_cdf(power)) * spread / difference) ** 2)
    candidates = range(max(2, normal), normal + 100)  # Student's t needs a few more than the normal curve.
    return candidates.start + bisect_left(
        candidates,
        True,
        key=lambda size: detectable(spread / math.sqrt(size), size, level, power) <= difference,
    )
