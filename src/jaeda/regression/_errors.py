"""Totals of errors, and the truth's variance, from full rows or compact ones.

Full rows are the truth and the prediction themselves, so scoring allocates nothing for each unit.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaeda._kernels.regression import error_totals, moments
from jaeda.core.arrays import require_finite
from jaeda.core.inputs import Batch
from jaeda.core.measure import Statistic, Weights
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map, spans
from jaeda.io.examples import Values

Part = TypeVar("Part")

_CHUNK_CELLS = 1 << 19


@dataclass(kw_only=True, slots=True)
class Numbers(Batch):
    """Truth and prediction have one shape. They may still hold NaN: `Errors` finds it while it adds up."""

    truth: Values
    pred: Values
    weight: "Array | None"
    outputs: Sequence[str] = ()
    """The names of several outputs, if a table gave them."""


@dataclass(frozen=True)
class Errors(Statistic):
    squared: bool = True
    """Which total to take while validating. Equal rows serve both."""

    def joined(self, other: Statistic) -> Statistic | None:
        return self if type(other) is type(self) else None

    def extract(self, batch: Numbers) -> Rows:
        columns = {"truth": batch.truth.values, "pred": batch.pred.values}
        if batch.weight is not None:
            columns["weight"] = batch.weight
        rows = Rows(batch.size, columns, {"outputs": list(batch.outputs)} if batch.outputs else {})
        if not np.isfinite(total_error(rows, None, self.squared)).all():
            require_finite(batch.truth.values, "the truth", place=batch.truth.place)
            require_finite(batch.pred.values, "the prediction", place=batch.pred.place)
        return rows

    def compact(self, rows: Rows) -> Rows:
        spread = spread_of(rows, None)
        totals = {
            "units": units_of(rows, None),
            "weight": spread.mass,
            "squared_error": total_error(rows, None, True),
            "absolute_error": total_error(rows, None, False),
            "truth_origin": spread.origin,
            "truth_offset": spread.offset,
            "truth_spread": spread.spread,
        }
        return Rows(1, {name: np.array([total], np.float64) for name, total in totals.items()}, rows.facts)


class Spread(NamedTuple):
    """The truth's mean is `origin + offset`, and `spread` is its weighted sum of squared deviations."""

    mass: Any
    origin: Array
    offset: Array
    spread: Array


def is_compact(rows: Rows) -> bool:
    return "truth" not in rows


def as_matrix(column: Array) -> Array:
    return column[:, np.newaxis] if column.ndim == 1 else column


def width_of(rows: Rows) -> int:
    return int(as_matrix(rows["squared_error" if is_compact(rows) else "truth"]).shape[1])


def output_names(rows: Rows) -> Sequence[Any]:
    facts: Mapping[str, Sequence[Any]] = rows.facts
    return facts.get("outputs") or list(range(width_of(rows)))


def units_of(rows: Rows, weights: Weights) -> float:
    if is_compact(rows):
        return float(rows["units"].sum())
    return float(rows.size if weights is None else weights.sum())


def mass_of(rows: Rows, weights: Weights) -> float:
    """The total of the sample weights."""
    if "weight" not in rows:
        return units_of(rows, weights)
    return float((rows["weight"] if weights is None else rows["weight"] * weights).sum())


def total_error(rows: Rows, weights: Weights, squared: bool) -> Array:
    """For each output."""
    if is_compact(rows):
        return np.asarray(rows["squared_error" if squared else "absolute_error"].sum(axis=0))

    def add_up() -> Array:
        first, *rest = _by_chunk(rows, weights, ("truth", "pred"), partial(error_totals, squared=squared))
        return np.asarray(np.sum([first, *rest], axis=0)) if rest else first

    return rows.cached((total_error, squared), add_up) if weights is None else add_up()


def spread_of(rows: Rows, weights: Weights) -> Spread:
    if is_compact(rows):
        return _merged(
            Spread(rows["weight"], rows["truth_origin"], rows["truth_offset"], rows["truth_spread"])
        )

    def of_chunk(truth: Array, times: Weights) -> Spread:
        return Spread(len(truth) if times is None else times.sum(), *moments(truth, times))

    chunks = _by_chunk(rows, weights, ("truth",), of_chunk)
    return chunks[0] if len(chunks) == 1 else _merged(Spread(*map(np.array, zip(*chunks, strict=True))))


def _merged(parts: Spread) -> Spread:
    """Chan, Golub and LeVeque's update, about the origin of the heaviest part."""
    masses, mass = parts.mass[:, np.newaxis], parts.mass.sum()
    origin = parts.origin[parts.mass.argmax()]
    means = np.where(masses > 0, (parts.origin - origin) + parts.offset, 0.0)
    offset = (masses * means).sum(axis=0) / (mass or 1)
    return Spread(mass, origin, offset, (parts.spread + masses * (means - offset) ** 2).sum(axis=0))


def _by_chunk(rows: Rows, weights: Weights, names: Sequence[str], add_up: Callable[..., Part]) -> list[Part]:
    """`add_up(*columns, weights)` on each chunk, with the columns as the kernels take them."""
    columns = [as_matrix(rows[name]) for name in names]
    dtype = np.float32 if all(column.dtype == np.float32 for column in columns) else np.float64
    factors = [factor for factor in (rows.columns.get("weight"), weights) if isinstance(factor, np.ndarray)]

    def of_chunk(chunk: slice) -> Part:
        times = (
            factors[0][chunk] * factors[1][chunk] if factors[1:] else factors[0][chunk] if factors else None
        )
        return add_up(*(np.ascontiguousarray(column[chunk], dtype) for column in columns), times)

    return parallel_map(of_chunk, spans(rows.size, max(_CHUNK_CELLS // columns[0].shape[1], 1)))


def unit_errors(rows: Rows) -> Array:
    """Prediction less truth, with a column for each output."""
    return as_matrix(np.subtract(rows["pred"], rows["truth"], dtype=np.float64))
