"""How often each item is shown: the statistic behind coverage, Gini and entropy, and its curve."""

from dataclasses import dataclass

import numpy as np

from jaeda._kernels.recommendation import tally
from jaeda.core.details import Curve, Curves, Detail, Table
from jaeda.core.measure import Statistic, Weights
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Coded, Ragged, Rows, take
from jaeda.recommendation._lists.batch import ListBatch

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Shown(Statistic):
    """Each user's top items. Compact rows have each item once, with its "count"."""

    k: int | None

    def extract(self, batch: ListBatch) -> Rows:
        if batch.catalogue is not None:
            batch.catalogue_places("coverage")
        top = batch.top(self.k)
        lists = Ragged(top.offsets, {"item": Coded(top.codes, batch.recommended().tolist())})
        if (batch.units[1:] < batch.units[:-1]).any():
            lists = take(lists, np.argsort(batch.units))
        shown = Ragged.of(batch.by_user(top.lengths), lists.columns)
        return Rows(batch.size, {"shown": shown}, {"catalogue": batch.catalogue_size})

    def kept(self, rows: Rows) -> Rows:
        return rows

    def compact(self, rows: Rows) -> Rows:
        counts, names = exposures(rows), rows["shown"]["item"].names
        items = Coded(np.arange(len(names), dtype=np.int32), names)
        return Rows(1, {"shown": Ragged.of([len(names)], {"item": items, "count": counts})}, rows.facts)


def exposures(rows: Rows, weights: Weights = None) -> Array:
    """How many lists have each of the rows' named items."""
    shown = rows["shown"]
    codes, size = shown["item"].codes, len(shown["item"].names)
    if weights is None and "count" not in shown.columns:
        return rows.cached(Shown, lambda: tally(codes, size).astype(np.float64))
    times = shown.columns.get("count", 1.0) * (
        1.0 if weights is None else np.repeat(weights, shown.lengths())
    )
    return np.bincount(codes, times, size).astype(np.float64)


def exposure_details(scored: Scored) -> dict[str, Detail]:
    by_depth = {m.measure.statistic.k: rows for m, rows in scored if isinstance(m.measure.statistic, Shown)}
    by_depth = {k: rows for k, rows in by_depth.items() if exposures(rows).any()}
    if not by_depth:
        return {}
    curves = [_curve(_depth(k), rows) for k, rows in by_depth.items()]
    k, rows = next(iter(by_depth.items()))
    counts, names = exposures(rows), rows["shown"]["item"].names
    least = max(np.sort(counts)[-_MOST_SHOWN:][0], 1)
    first = sorted(np.flatnonzero(counts >= least), key=lambda code: (-counts[code], names[code]))[
        :_MOST_SHOWN
    ]
    columns = {
        "item": [names[code] for code in first],
        "lists": counts[first].astype(np.int64),
        "share": counts[first] / counts.sum(),
    }
    of = "the recommended items" if rows.facts["catalogue"] is None else "the catalogue"
    return {
        "exposure": Curves(
            "Exposure",
            f"Share of {of}, most recommended first",
            "Share of all recommendations",
            curves,
            unit_square=True,
            diagonal=True,
            note="On the diagonal, every item is recommended equally often.",
        ),
        "most_recommended": Table(f"Most recommended ({_depth(k)})", columns, bars="share"),
    }


def _depth(k: int | None) -> str:
    return "whole lists" if k is None else f"top {k}"


def _curve(name: str, rows: Rows) -> Curve:
    counts = np.sort(exposures(rows))[::-1]
    counts = counts[counts > 0]
    x = np.arange(len(counts) + 1) / (rows.facts["catalogue"] or len(counts))
    y = np.append(0, np.cumsum(counts)) / counts.sum()
    return Curve(name, x, y) if x[-1] == 1 else Curve(name, np.append(x, 1), np.append(y, 1))
