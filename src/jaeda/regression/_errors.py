"""The squared and the absolute errors, and R², from full rows or compact ones."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from jaeda.core.details import Details, Table
from jaeda.core.measure import Measure, Statistic, Sums, Weights
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Column, Rows
from jaeda.regression._batch import (
    Numbers,
    added_errors,
    as_matrix,
    is_compact,
    mass_of,
    output_names,
    unit_errors,
    units_of,
)
from jaeda.regression._details import curve_details
from jaeda.regression._outputs import Averaging, by_output
from jaeda.regression._spreads import compact_row, spread_of

Error: TypeAlias = Literal["mse", "rmse", "mae"]
_TOTALS = ("squared_error", "absolute_error")


@dataclass(frozen=True)
class Errors(Statistic[Numbers]):
    def extract(self, batch: Numbers) -> Rows:
        return batch.rows()

    def compact(self, rows: Rows) -> Rows:
        totals = dict(zip(_TOTALS, _totals(rows, None), strict=True))
        return compact_row(rows, {"truth": spread_of(rows, None, "truth")}, totals)

    def terms(self, rows: Rows) -> Rows:
        errors, truth = unit_errors(rows), as_matrix(rows["truth"]).astype(np.float64)
        terms = {
            "squared_error": errors**2,
            "absolute_error": np.abs(errors),
            "truth": truth,
            "truth_squared": truth**2,
        }
        weight = rows["weight"] if "weight" in rows else np.ones(rows.size)
        columns: dict[str, Column] = {name: term * as_matrix(weight) for name, term in terms.items()}
        return Rows(rows.size, {"weight": weight, **columns})

    def details(self, scored: Scored) -> Details:
        return error_details(scored[0][1])


def error_details(rows: Rows) -> Details:
    if len(names := output_names(rows)) == 1:
        return curve_details(rows)
    scores = {
        "rmse": _means(rows, None, "rmse"),
        "mae": _means(rows, None, "mae"),
        "r2": _r2(rows, None, True),
    }
    table = Table("Each output", {"output": names, **scores}, bars="rmse", compared="rmse")
    return {"per_output": table, **curve_details(rows)}


def absolute_errors(rows: Rows) -> Array:
    return np.asarray(np.abs(unit_errors(rows)))


def _totals(rows: Rows, weights: Weights) -> Array:
    return (
        np.array([rows[name].sum(axis=0) for name in _TOTALS])
        if is_compact(rows)
        else added_errors(rows, weights)
    )


def _means(rows: Rows, weights: Weights, error: Error) -> Array:
    means = _totals(rows, weights)[int(error == "mae")] / mass_of(rows, weights)
    return np.asarray(np.sqrt(means) if error == "rmse" else means)


def error_measure(statistic: Errors, error: Error, multioutput: Averaging = "uniform_average") -> Measure:
    def of_totals(sums: Sums) -> Array:
        means = sums[_TOTALS[error == "mae"]] / np.expand_dims(sums["weight"], -1)
        return np.asarray(np.sqrt(means) if error == "rmse" else means)

    def per_unit(rows: Rows) -> Array:
        return unit_errors(rows) ** 2 if error == "mse" else absolute_errors(rows)

    return by_output(
        statistic, partial(_means, error=error), multioutput, per_unit=per_unit, of_totals=of_totals
    )


def explained(left: Array, spread: Array, force_finite: bool) -> Array:
    """The share of the truth's spread that is not left over."""
    return np.where((spread == 0) & force_finite, left == 0, 1 - left / spread)


def _r2(rows: Rows, weights: Weights, force_finite: bool) -> Array:
    mass, _, _, spread = spread_of(rows, weights, "truth")
    if not spread.all() and (not mass or units_of(rows, weights) < 2):
        return np.full(len(spread), np.nan)
    return explained(_totals(rows, weights)[0], spread, force_finite)


def r2_measure(multioutput: Averaging, force_finite: bool) -> Measure:
    def of_totals(sums: Sums) -> Array:
        spread = sums["truth_squared"] - sums["truth"] * (sums["truth"] / np.expand_dims(sums["weight"], -1))
        return np.asarray(
            1 - sums["squared_error"] / np.where(spread > 1e-12 * sums["truth_squared"], spread, np.nan)
        )

    scores = partial(_r2, force_finite=force_finite)
    return by_output(Errors(), scores, multioutput, of_totals=of_totals, explains_variance=True)
