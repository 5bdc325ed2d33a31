"""Where each query's judged documents were ranked, and the counts that the formulas share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from jaeda._kernels import retrieval as kernel
from jaeda.core.rows import Array, Ragged


class Found(NamedTuple):
    """Retrieved, judged documents, by query and then by rank."""

    queries: Array
    ranks: Array
    grades: Array

    def where(self, kept: Array) -> "Found":
        return self if kept.all() else Found(*(column[kept] for column in self))

    def within(self, k: int | None) -> "Found":
        return self if k is None else self.where(self.ranks <= k)

    def running_count(self, counted: "Array | None" = None) -> Array:
        """How many of the query's documents here are counted, down to each one."""
        totals = np.arange(1, len(self.ranks) + 1) if counted is None else np.cumsum(counted)
        before = totals - (1 if counted is None else counted)
        before[1:] *= self.queries[1:] != self.queries[:-1]
        return np.asarray(totals - np.maximum.accumulate(before))

    def running_product(self, factors: Array) -> Array:
        """By doubling steps, so that no query's rounding depends on the queries before it."""
        products, places, step = factors.copy(), self.running_count(), 1
        while len(later := np.flatnonzero(places > step)):
            products[later] *= products[later - step]
            step *= 2
        return products


class Queries:
    """Consecutive queries, and the counts that their formulas share."""

    def __init__(self, judgements: Ragged, retrieved: Array, span: slice, catalogue_size: int | None) -> None:
        offsets = judgements.offsets[span.start : span.stop + 1]
        records = slice(offsets[0], offsets[-1])
        self.offsets: Array = offsets - offsets[0]
        self.retrieved = retrieved[span]
        self.ranks, self.grades = judgements["rank"][records], judgements["grade"][records]
        self.catalogue_size = catalogue_size
        self._tied, self._lower_id_ranks = (
            judgements[name][records] if name in judgements else None for name in ("tied", "lower_id_rank")
        )
        self._hits: dict[tuple[int | None, float], Found] = {}

    @cached_property
    def lower_id_first(self) -> "Queries":
        """With ties the other way round, as ir_measures has them."""
        if self._lower_id_ranks is None:
            return self
        judgements = Ragged(self.offsets, {"rank": self._lower_id_ranks, "grade": self.grades})
        return Queries(judgements, self.retrieved, slice(0, len(self.retrieved)), self.catalogue_size)

    @cached_property
    def judged(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def only_grade(self) -> float | None:
        """The grade, if all the judgements have the same."""
        same = len(self.grades) and (not self.grades.strides[0] or (self.grades == self.grades[0]).all())
        return float(self.grades[0]) if same else None

    @cached_property
    def found(self) -> Found:
        queries, records = kernel.found_in_order(self.offsets, self.ranks)
        return Found(queries, self.ranks.take(records), self.grades[records])

    def sharing_ties(self, found: Found) -> Found:
        """Documents that have equal scores, and no ids to settle their order, get their mean grade."""
        if self._tied is None:
            return found
        ties = np.cumsum(~self._tied[kernel.found_in_order(self.offsets, self.ranks)[1]]) - 1
        return found._replace(grades=(np.bincount(ties, found.grades) / np.bincount(ties))[ties])

    def shown(self, k: int | None) -> Array:
        return self.retrieved if k is None else np.minimum(self.retrieved, k)

    def relevant(self, min_grade: float) -> Array:
        """How many judgements have at least this grade."""
        if self.only_grade is not None:
            return self.judged if self.only_grade >= min_grade else np.zeros_like(self.judged)
        return np.diff(np.searchsorted(np.flatnonzero(self.grades >= min_grade), self.offsets))

    def hits(self, k: int | None, min_grade: float) -> Found:
        if (k, min_grade) not in self._hits:
            self._hits[k, min_grade] = self.found.where(self.found.grades >= min_grade).within(k)
        return self._hits[k, min_grade]

    def ideal(self) -> Found:
        """The documents with a grade above 0, as the best ranking has them."""
        records = np.flatnonzero(self.grades > 0)
        offsets, grades = np.searchsorted(records, self.offsets), self.grades[records]
        queries = np.repeat(np.arange(len(self.judged)), np.diff(offsets))
        order = kernel.rank_order(offsets, np.zeros(len(records), np.int64), b"", grades)
        return Found(
            queries,
            np.arange(1, len(records) + 1) - offsets[queries],
            grades[order] if len(order) else grades,
        )

    def highest(self, queries: Array, values: Array) -> Array:
        """Each query's highest value, or 0."""
        highest = np.zeros(len(self.judged))
        np.maximum.at(highest, queries, values)
        return highest

    def total(self, found: Found, values: "Array | None" = None) -> Array:
        return np.bincount(found.queries, values, len(self.judged))


def share(part: Array, whole: Array) -> Array:
    """For a part of a count. It is 0 where the count is, as in trec_eval."""
    return np.asarray(part / np.maximum(whole, 1))
