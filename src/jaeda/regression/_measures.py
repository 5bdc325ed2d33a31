"""Errors and R² for each output, and their average over the outputs."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure, Scorer, Value, Weights
from jaeda.core.rows import Array, Rows
from jaeda.regression._errors import (
    Errors,
    mass_of,
    output_names,
    spread_of,
    total_error,
    unit_errors,
    units_of,
    width_of,
)

Error: TypeAlias = Literal["mse", "rmse", "mae"]
Averaging: TypeAlias = Literal["uniform_average", "raw_values", "variance_weighted"] | Sequence[float]


def mean_errors(rows: Rows, weights: Weights, error: Error) -> Array:
    means = total_error(rows, weights, error != "mae") / mass_of(rows, weights)
    return np.sqrt(means) if error == "rmse" else means


def r2_and_spread(rows: Rows, weights: Weights, force_finite: bool) -> tuple[Array, Array]:
    errors, (mass, _, _, spread) = total_error(rows, weights, True), spread_of(rows, weights)
    scores = 1 - errors / spread
    if not spread.all():
        if not mass or units_of(rows, weights) < 2:
            scores[:] = np.nan
        elif force_finite:
            scores = np.where(spread == 0, errors == 0, scores)
    return scores, spread


def error_measure(statistic: Errors, error: Error, multioutput: Averaging = "uniform_average") -> Measure:
    if multioutput == "variance_weighted":
        raise InputError(f"multioutput=variance_weighted is only for r2, not for {error}.")

    def prepare(rows: Rows) -> Scorer:
        _check(multioutput, rows)
        return lambda weights: _averaged(mean_errors(rows, weights, error), multioutput)

    def per_unit(rows: Rows) -> Array:
        sizes = unit_errors(rows) ** 2 if error == "mse" else np.abs(unit_errors(rows))
        return np.asarray(
            np.average(sizes, axis=1, weights=None if isinstance(multioutput, str) else multioutput)
        )

    if multioutput == "raw_values":
        return Measure(statistic, prepare, swappable=True, keys=output_names)
    return Measure(statistic, prepare, swappable=True, per_unit=per_unit)


def r2_measure(multioutput: Averaging, force_finite: bool) -> Measure:
    def prepare(rows: Rows) -> Scorer:
        _check(multioutput, rows)

        def score(weights: Weights) -> Value:
            scores, spread = r2_and_spread(rows, weights, force_finite)
            by_variance = multioutput == "variance_weighted" and spread.any()
            return _averaged(scores, spread if by_variance else multioutput)

        return score

    return Measure(
        Errors(), prepare, swappable=True, keys=output_names if multioutput == "raw_values" else None
    )


def _check(multioutput: Averaging, rows: Rows) -> None:
    if isinstance(multioutput, str):
        return
    if len(multioutput) != width_of(rows):
        raise InputError(
            f"multioutput has {len(multioutput)} weights, but there are {width_of(rows)} outputs."
        )
    if not any(multioutput):
        raise InputError("The weights in multioutput are all 0.")


def _averaged(scores: Array, how: Any) -> Value:
    if not isinstance(how, str):
        return np.average(scores, weights=how)
    if how == "raw_values":
        return scores
    return scores[0] if len(scores) == 1 else scores.mean()
