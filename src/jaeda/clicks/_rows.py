"""Rows of clicks.

A row with only `clicks` is one impression. A row that also has `non_clicks` stands for that many impressions,
and resampling draws those. Compact rows are such counts too, already multiplied by any sample weight.
"""

from dataclasses import dataclass

import numpy as np

from jaeda.classification._ranking import Ranking
from jaeda.core.errors import InputError, quoted
from jaeda.core.inputs import Batch
from jaeda.core.measure import Statistic
from jaeda.core.rows import Array, Coded, Column, Rows
from jaeda.io.examples import Values


@dataclass(kw_only=True, slots=True)
class Clicks(Batch):
    clicks: Array
    non_clicks: "Array | None"
    weight: "Array | None"
    pred: Values | None
    groups: "Array | Coded | None"

    def rows(self, **more: Column) -> Rows:
        columns = {"clicks": self.clicks, "non_clicks": self.non_clicks, "weight": self.weight, **more}
        return Rows(self.size, {name: column for name, column in columns.items() if column is not None})

    def scores(self) -> Array:
        if self.pred is None:
            raise InputError(
                "Every metric but ctr needs predicted probabilities. Pass them, "
                "or name their column with --pred."
            )
        scores: Array = self.pred.values
        return scores

    def probabilities(self, needed_by: str) -> Array:
        if (index := self.first_improbable()) is not None:
            assert self.pred is not None
            raise InputError(
                f"{needed_by} needs probabilities from 0 to 1, but the prediction has "
                f"{quoted(self.scores()[index])} at {self.pred.place(index)}."
            )
        return self.scores()

    def first_improbable(self) -> int | None:
        """The first prediction outside 0 to 1."""
        scores = self.scores()
        return (
            None if scores.min() >= 0 and scores.max() <= 1 else int(np.argmax((scores < 0) | (scores > 1)))
        )


@dataclass(frozen=True)
class Counted(Statistic):
    def cells(self, rows: Rows) -> "Array | None":
        if "non_clicks" not in rows:
            return None
        return np.column_stack([rows["clicks"], rows["non_clicks"]]).astype(np.float64)


def masses(rows: Rows) -> tuple[Array, Array]:
    """How much each row's clicks weigh, and its non-clicks."""
    clicks = rows["clicks"].astype(np.float64)
    others = rows["non_clicks"].astype(np.float64) if "non_clicks" in rows else 1 - clicks
    return (clicks * rows["weight"], others * rows["weight"]) if "weight" in rows else (clicks, others)


def are_plain_impressions(rows: Rows) -> bool:
    return "non_clicks" not in rows and "weight" not in rows


def counts_like(rows: Rows, columns: dict[str, Array]) -> Rows:
    """Compact rows. They keep a weight of 1 if they were weighted, since their counts are then not trials."""
    size = len(columns["clicks"])
    return Rows(size, {**columns, "weight": np.ones(size, np.uint8)} if "weight" in rows else columns)


@dataclass(frozen=True)
class Scores(Counted):
    """Compact rows are the distinct scores in order, with their counts."""

    bins: int | None = None

    def extract(self, batch: Clicks) -> Rows:
        if self.bins is None:
            return batch.rows(pred=batch.scores())
        bins = np.floor(np.multiply(batch.probabilities("bins"), self.bins, dtype=np.float64))
        return batch.rows(pred=np.minimum(bins, self.bins - 1) / self.bins)

    def compact(self, rows: Rows) -> Rows:
        scores = rows["pred"]
        if are_plain_impressions(rows):
            distinct, shown = np.unique(scores, return_counts=True)
            clicked = np.searchsorted(distinct, np.sort(scores[rows["clicks"]]))
            clicks = np.bincount(clicked, minlength=len(distinct))
            counts = [clicks, shown - clicks]
        else:
            order = np.argsort(scores, kind="stable")  # Compact rows come as sorted runs, which this merges.
            scores = scores[order]
            starts = np.flatnonzero(np.append(True, scores[1:] != scores[:-1]))
            distinct, counts = scores[starts], [np.add.reduceat(mass[order], starts) for mass in masses(rows)]
        is_long = self.bins is None and "weight" not in rows  # Nearly a row an impression, with tiny counts.
        counts = [
            count.astype(np.min_scalar_type(int(count.max())) if is_long else np.float64) for count in counts
        ]
        return counts_like(rows, {"pred": distinct, "clicks": counts[0], "non_clicks": counts[1]})

    def pooled(self, rows: Rows) -> Rows | None:
        return rows if "non_clicks" in rows and "weight" not in rows else None


def ranking_of(rows: Rows) -> Ranking:
    def make() -> Ranking:
        return Ranking(rows["pred"], *((rows["clicks"],) if are_plain_impressions(rows) else masses(rows)))

    return rows.cached(Ranking, make)
