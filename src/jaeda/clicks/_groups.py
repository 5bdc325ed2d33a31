"""Clicks, non-clicks and rightly ordered pairs within each group."""

from dataclasses import dataclass

import numpy as np

from jaeda._kernels.clicks import pairs_by_group
from jaeda.clicks._rows import Clicks, masses
from jaeda.core.errors import InputError
from jaeda.core.measure import Statistic, Weights
from jaeda.core.rows import Array, Coded, Rows


@dataclass(frozen=True)
class Grouped(Statistic):
    """A group's rows may come in any batch, so compact state keeps every row."""

    def extract(self, batch: Clicks) -> Rows:
        if batch.groups is None:
            raise InputError(
                "group_auc needs groups, such as each row's user. Name their column with --groups."
            )
        return batch.rows(pred=batch.scores(), group=batch.groups)


class Groups:
    """`clicks`, `non_clicks` and `auc` have an entry for each code. A code that no row has holds nothing."""

    def __init__(self, rows: Rows) -> None:
        self.codes = _codes(rows["group"])
        self._count = int(self.codes.max()) + 1
        self._scores, self._masses = np.ascontiguousarray(rows["pred"], np.float64), masses(rows)
        self.plain = self._pairs(*self._masses)

    @classmethod
    def of(cls, rows: Rows) -> "Groups":
        return rows.cached("groups", lambda: cls(rows))

    def _pairs(self, clicks: Array, non_clicks: Array) -> Array:
        return pairs_by_group(self.codes, self._count, self._scores, clicks, non_clicks)

    def under(self, weights: Weights) -> tuple[Array, Array]:
        """Each group's clicks, non-clicks and right pairs, and how many times the group counts."""
        if weights is None:
            return self.plain, np.ones(self._count)
        times = np.zeros(self._count)
        times[self.codes] = weights
        if (times[self.codes] == weights).all():  # Whole groups were drawn, so their AUCs stand.
            return self.plain, times
        return self._pairs(*(mass * weights for mass in self._masses)), np.ones(self._count)


def _codes(groups: "Array | Coded") -> Array:
    values = groups.codes if isinstance(groups, Coded) else groups
    if values.dtype.kind in "biu" and int(values.max()) - int(values.min()) < 2 * len(values):
        return np.asarray(values.astype(np.int64) - int(values.min()))
    return np.unique(values, return_inverse=True)[1].astype(np.int64, copy=False)
