"""How far two sets of ranked lists agree. A row is one user's item codes, padded at the end with −1."""

from dataclasses import dataclass

import numpy as np

from jaeda.core.rows import Array
from jaeda.core.threads import spans

_CELLS_A_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Overlap:
    """Means over the users who have an item in either list; NaN if there are none."""

    jaccard_by_depth: Array
    rbo: float

    @property
    def jaccard(self) -> float:
        return float(self.jaccard_by_depth[-1])


def overlap(first: Array, second: Array, persistence: float) -> Overlap:
    k = first.shape[1]
    listed = np.flatnonzero((first[:, 0] >= 0) | (second[:, 0] >= 0))
    if not len(listed):
        return Overlap(np.full(k, np.nan), np.nan)
    depths = np.arange(1, k + 1)
    jaccard, rbo = np.zeros(k), 0.0
    for block in spans(len(listed), max(1, _CELLS_A_BLOCK // k)):
        ours, theirs = first[listed[block]], second[listed[block]]
        shared = _shared_by_depth(ours, theirs)
        lengths = np.sort(np.column_stack([(ours >= 0).sum(1), (theirs >= 0).sum(1)]), axis=1)
        short, long = lengths[:, :1], lengths[:, 1:]
        jaccard += (shared / (np.minimum(depths, short) + np.minimum(depths, long) - shared)).sum(0)
        rbo += _extrapolated_rbo(shared, short, long, persistence).sum()
    return Overlap(jaccard / len(listed), float(rbo / len(listed)))


def _shared_by_depth(first: Array, second: Array) -> Array:
    """Column d − 1 counts the items that are in the top d of both lists."""
    users, k = first.shape
    both = np.hstack([first, second])
    order = np.argsort(both, axis=1)
    items, ranks = np.take_along_axis(both, order, axis=1), order % k
    rows, columns = np.nonzero((items[:, 1:] == items[:, :-1]) & (items[:, 1:] >= 0))
    met_at = np.maximum(ranks[rows, columns], ranks[rows, columns + 1])
    return np.bincount(rows * k + met_at, minlength=users * k).reshape(users, k).cumsum(axis=1)


def _extrapolated_rbo(shared: Array, short: Array, long: Array, persistence: float) -> Array:
    """Webber, Moffat and Zobel's point estimate: a list's unseen part agrees as often as its seen part."""
    k = shared.shape[1]
    depths = np.arange(1, k + 1)
    at_short_end = np.take_along_axis(shared, np.maximum(short - 1, 0), axis=1)
    beyond = at_short_end / np.maximum(short, 1) + (shared - at_short_end) / np.minimum(depths, long)
    agreement = np.where(depths <= short, shared / depths, beyond)
    weights = (1 - persistence) * persistence ** (depths - 1)
    weights[-1] += persistence**k
    # Dividing by the same sum gives exactly 1 for equal lists.
    return np.asarray((agreement * weights).sum(axis=1) / weights.sum())
