"""The statistic behind every ranking metric: each query's score, from the ranks of its judged documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaeda._kernels import retrieval as kernel
from jaeda.core.additive import Summed, ratio
from jaeda.core.inputs import Batch
from jaeda.core.measure import Measure, Statistic
from jaeda.core.rows import Array, Ragged, Rows
from jaeda.core.spec import format_pairs
from jaeda.core.threads import parallel_map, spans

_QUERIES_A_CHUNK = 1 << 15


@dataclass(kw_only=True, slots=True)
class RankedBatch(Batch):
    judgements: Ragged
    """Each judged document's "grade" and "rank". The rank is 0 if it was not retrieved."""

    retrieved: Array
    judged: Array
    """False for a user who has a list but is not in the truth, and so counts in no ranking metric."""

    catalogue_size: int | None = None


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


class Queries:
    """Consecutive queries, and the counts that their formulas share."""

    def __init__(self, judgements: Ragged, retrieved: Array, span: slice, catalogue_size: int | None) -> None:
        offsets = judgements.offsets[span.start : span.stop + 1]
        records = slice(offsets[0], offsets[-1])
        self.offsets: Array = offsets - offsets[0]
        self.retrieved = retrieved[span]
        self.ranks, self.grades = judgements["rank"][records], judgements["grade"][records]
        self.catalogue_size = catalogue_size
        self._hits: dict[tuple[int | None, float], Found] = {}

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

    def total(self, found: Found, values: "Array | None" = None) -> Array:
        return np.bincount(found.queries, values, len(self.judged))


def share(part: Array, whole: Array) -> Array:
    """For a part of a count. It is 0 where the count is, as in trec_eval."""
    return np.asarray(part / np.maximum(whole, 1))


@dataclass(frozen=True)
class QueryScore:
    name: str
    formula: Callable[..., Array]
    options: tuple[tuple[str, Any], ...]

    @property
    def column(self) -> str:
        return f"{self.name}({format_pairs(dict(self.options))})"


def scores_of(
    scores: Sequence[QueryScore], judgements: Ragged, retrieved: Array, catalogue_size: int | None
) -> dict[str, Array]:
    columns = {score.column: np.empty(len(retrieved)) for score in scores}

    def fill(span: slice) -> None:
        queries = Queries(judgements, retrieved, span, catalogue_size)
        for score in scores:
            columns[score.column][span] = score.formula(queries, **dict(score.options))

    parallel_map(fill, spans(len(retrieved), _QUERIES_A_CHUNK))
    return columns


@dataclass(frozen=True)
class Ranking(Summed):
    """A column for each score. Full rows also keep the judgements, from which details try other depths."""

    scores: tuple[QueryScore, ...]

    def joined(self, other: Statistic) -> "Ranking | None":
        return (
            Ranking(tuple(dict.fromkeys(self.scores + other.scores))) if isinstance(other, Ranking) else None
        )

    def extract(self, batch: RankedBatch) -> Rows:
        columns: dict[str, Any] = {
            **scores_of(self.scores, batch.judgements, batch.retrieved, batch.catalogue_size),
            "judged": batch.judged,
            "answered": batch.judged & (batch.retrieved > 0),
            "retrieved": batch.retrieved,
            "judgements": batch.judgements,
        }
        sized = any(("collection_size", None) in score.options for score in self.scores)
        return Rows(batch.size, columns, {"catalogue": batch.catalogue_size} if sized else {})

    def compact(self, rows: Rows) -> Rows:
        columns = {name: column for name, column in rows.columns.items() if name != "judgements"}
        return super().compact(Rows(rows.size, columns, rows.facts))


def counted_column(missing: str) -> str:
    return "answered" if missing == "skip" else "judged"


def mean_of(
    name: str, formula: Callable[..., Array], missing: str, *, yes_or_no: bool = False, **options: Any
) -> Measure:
    """The mean over the queries of `formula(queries, **options)`, which is 0 for a query with no results."""
    score, counted = QueryScore(name, formula, tuple(options.items())), counted_column(missing)

    def proportion(rows: Rows) -> tuple[float, float]:
        return float(rows[score.column].sum()), float(rows[counted].sum())

    def facts(rows: Rows) -> Mapping[str, Any]:
        return rows.facts if ("collection_size", None) in score.options else {}

    return ratio(
        Ranking((score,)), score.column, counted, proportion=proportion if yes_or_no else None, facts=facts
    )
