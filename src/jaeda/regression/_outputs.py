"""From a score for each output to a measure."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, TypeAlias

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure, Scorer, Statistic, Sums, Value, Weights
from jaeda.core.options import Help
from jaeda.core.rows import Array, Rows
from jaeda.regression._batch import output_names
from jaeda.regression._spreads import spread_of

Averaging: TypeAlias = Literal["uniform_average", "raw_values", "variance_weighted"] | Sequence[float]
Multioutput: TypeAlias = Annotated[
    Averaging,
    Help(
        "How several outputs combine: their mean, a value for each, by the truth's variance (r2 and "
        "explained_variance only), or by a list of weights.",
        at_least=0,
    ),
]


def by_output(
    statistic: Statistic,
    scores: Callable[[Rows, Weights], Array],
    multioutput: Averaging,
    *,
    per_unit: Callable[[Rows], Array] | None = None,
    of_totals: Callable[[Sums], Array] | None = None,
    swappable: bool = True,
    smooth: bool = True,
    explains_variance: bool = False,
) -> Measure:
    """`scores` and the two hooks have the outputs along their last axis."""
    by_variance, is_each = multioutput == "variance_weighted", multioutput == "raw_values"
    if by_variance and not explains_variance:
        raise InputError("multioutput=variance_weighted is only for r2 and explained_variance.")

    def prepare(rows: Rows) -> Scorer:
        _check(multioutput, rows)

        def score(weights: Weights) -> Value:
            spread = spread_of(rows, weights, "truth").spread if by_variance else None
            return _averaged(
                scores(rows, weights), spread if spread is not None and spread.any() else multioutput
            )

        return score

    return Measure(
        statistic,
        prepare,
        swappable=swappable,
        smooth=smooth,
        failure=0.0 if explains_variance else None,
        keys=output_names if is_each else None,
        per_unit=None
        if is_each or not per_unit
        else lambda rows: np.asarray(_averaged(per_unit(rows), multioutput)),
        of_totals=None
        if by_variance or not of_totals
        else lambda sums: _averaged(of_totals(sums), multioutput),
    )


def _check(multioutput: Averaging, rows: Rows) -> None:
    if isinstance(multioutput, str):
        return
    if len(multioutput) != (width := len(output_names(rows))):
        raise InputError(f"multioutput has {len(multioutput)} weights, but there are {width} outputs.")
    if not any(multioutput):
        raise InputError("The weights in multioutput are all 0.")


def _averaged(scores: Array, how: "Averaging | Array") -> Value:
    if not isinstance(how, str):
        return np.average(scores, axis=-1, weights=how)
    if how == "raw_values":
        return scores
    return scores[..., 0][()] if scores.shape[-1] == 1 else scores.mean(axis=-1)
