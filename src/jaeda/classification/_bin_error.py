"""How far an area from binned scores can be from the exact one."""

import math
from collections.abc import Iterable

import numpy as np

from jaeda.classification._ranking import Ranking


def error_bound(rankings: Iterable[Ranking], is_auc: bool = True, max_fpr: float | None = None) -> float:
    """The most that any order within the bins could change the value, rounded up to two figures."""
    if not (bound := max(_room_in_ties(ranking, is_auc, max_fpr) for ranking in rankings)):
        return 0.0
    digits = 1 - math.floor(math.log10(bound))
    return float(min(1.0, math.ceil(round(bound * 10.0**digits, 6)) / 10**digits))


def _room_in_ties(ranking: Ranking, is_auc: bool, max_fpr: float | None) -> float:
    _, true, false = ranking.steps()
    if not (len(true) and true[-1] and false[-1]):
        return 0.0
    positives, negatives = np.diff(true, prepend=0), np.diff(false, prepend=0)
    if is_auc:
        rate = max_fpr or 1.0
        widths = np.diff(np.minimum(false / false[-1], rate), prepend=0)
        # A whole step can be off by half its rectangle, and one that max_fpr cuts by all of what is left.
        room = (positives / true[-1] * widths * np.where(false / false[-1] > rate, 1, 0.5)).sum()
        return float(room / (2 * rate - rate**2))
    with np.errstate(invalid="ignore"):
        binned, best = true / (true + false), true / (true + false - negatives)
        worst = np.where(false > 0, (true - positives) / (true - positives + false), 1)
    return float((positives * np.maximum(best - binned, binned - worst))[positives > 0].sum() / true[-1])
