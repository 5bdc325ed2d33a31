"""The scores that go by order: medians, maxima and rank correlations. Each sorts once for all weights."""

import math
from dataclasses import dataclass

import numpy as np

from jaeda._kernels.regression import centred_product, doubled_ranks, pair_totals, sort_keys
from jaeda.core.details import Details
from jaeda.core.measure import Scorer, Statistic, Weights
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map
from jaeda.regression._batch import Numbers, as_matrix, masses
from jaeda.regression._details import curve_details
from jaeda.regression._errors import absolute_errors

_WORTH_THREADS = 1 << 14


@dataclass(frozen=True)
class Paired(Statistic[Numbers]):
    """Every truth and prediction, even in compact state."""

    def extract(self, batch: Numbers) -> Rows:
        return batch.rows()

    def pooled(self, rows: Rows) -> Rows | None:
        return rows if "truth" in rows else None

    def details(self, scored: Scored) -> Details:
        return curve_details(scored[0][1])


@dataclass(frozen=True)
class LargestError(Statistic[Numbers]):
    def extract(self, batch: Numbers) -> Rows:
        return Rows(batch.size, {"largest_error": absolute_errors(batch.rows()).max(axis=1)})

    def compact(self, rows: Rows) -> Rows:
        return Rows(1, {"largest_error": rows["largest_error"].max(keepdims=True)})


def largest_error(rows: Rows) -> Scorer:
    return lambda weights: rows["largest_error"].max(
        initial=0, where=True if weights is None else weights > 0
    )


def median_errors(rows: Rows, weights: Weights) -> Array:
    """Where exactly half of the weight lies on each side, the mean of the two errors there."""
    if (mass := masses(rows, weights)) is None:
        return np.asarray(np.median(absolute_errors(rows), axis=0, overwrite_input=True))

    def ascending() -> tuple[Array, Array]:
        errors = np.ascontiguousarray(absolute_errors(rows).T)
        return np.sort(errors), np.argsort(errors)

    errors, order = rows.cached(median_errors, ascending)
    running = np.cumsum(mass[order], axis=1)
    if not (half := running[0, -1] / 2):
        return np.full(len(errors), np.nan)
    ends = [np.argmax(running >= half * margin, axis=1) for margin in (1 - 1e-13, 1 + 1e-13)]
    return np.asarray(np.mean([errors[np.arange(len(errors)), end] for end in ends], axis=0))


def _ranks(rows: Rows) -> list[tuple[Array, Array]]:
    """Of each output's truth and prediction: twice the mean rank of each value, from 0."""

    def rank(values: Array) -> Array:
        values = np.ascontiguousarray(values, np.float64)
        sort_keys(values, values.min(), values.max(), keys := np.empty(len(values), np.uint64))
        keys.sort()
        return doubled_ranks(values, keys)

    def both_sides() -> list[tuple[Array, Array]]:
        columns = [column for side in ("truth", "pred") for column in as_matrix(rows[side]).T]
        ranks = parallel_map(rank, columns) if rows.size >= _WORTH_THREADS else list(map(rank, columns))
        return list(zip(ranks[: len(ranks) // 2], ranks[len(ranks) // 2 :], strict=True))

    return rows.cached(_ranks, both_sides)


def spearman_correlations(rows: Rows, weights: Weights) -> Array:
    def centred(ranks: Array) -> Array:
        tied = np.bincount(levels := ranks >> 1, weights)
        running = np.cumsum(tied)
        return np.asarray((2 * running - tied - running[-1]).take(levels))

    def product(left: Array, right: Array) -> float:
        return centred_product(left, right) if weights is None else np.einsum("i,i", left * weights, right)

    values = []
    for pair in _ranks(rows):
        true, said = pair if weights is None else map(centred, pair)
        values.append(product(true, said) / np.sqrt(product(true, true) * product(said, said)))
    return np.array(values).clip(-1, 1)


def kendall_correlations(rows: Rows, weights: Weights, variant: str) -> Array:
    def keys(true: Array, said: Array) -> Array:
        """Each example as one number, which sorts by its true rank and then by its predicted one."""
        packed = np.left_shift(true, 32, dtype=np.uint64)
        packed |= said
        return packed

    def in_order() -> list[tuple[Array, Array]]:
        packed = [keys(*pair) for pair in _ranks(rows)]
        return [(each[order := np.argsort(each)], order) for each in packed]

    if weights is not None:
        ordered = rows.cached(kendall_correlations, in_order)
        return np.array([_tau(pair_totals(each, weights[order]), variant) for each, order in ordered])
    values = []
    for pair in _ranks(rows):
        (packed := keys(*pair)).sort()
        values.append(_tau(pair_totals(packed, None), variant))
    return np.array(values)


def _tau(totals: tuple[float, ...], variant: str) -> float:
    discordant, mass, tied_truth, tied_pred, tied_both, fewer_values = totals
    if fewer_values < 2:
        return math.nan
    every = mass * mass  # Pairs count in both orders, and each example is tied with itself.
    surplus = every - tied_truth - tied_pred + tied_both - 4 * discordant
    most = (
        math.sqrt((every - tied_truth) * (every - tied_pred))
        if variant == "b"
        else every * (1 - 1 / fewer_values)
    )
    return max(-1.0, min(1.0, surplus / most))
