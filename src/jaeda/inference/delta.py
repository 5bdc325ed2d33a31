"""The delta method: a standard error from totals and their cross-products, without the units."""

import numpy as np

from jaeda.core.additive import UNITS, Summed, Totals
from jaeda.core.measure import Measure, Value
from jaeda.core.moments import Moments
from jaeda.core.rows import Array, Ragged, Rows
from jaeda.inference.deviations import Deviations
from jaeda.inference.sample import MetricSample

_STEP = 1e-3
"""In standard errors."""


def has_totals(measure: Measure) -> bool:
    return measure.of_totals is not None or isinstance(measure.statistic, Summed)


def by_delta(sample: MetricSample, moments: Moments, prefix: str = "") -> Deviations | None:
    """None if the moments do not serve. If they are of several systems, the sample's terms have `prefix`."""
    measure = sample.metric.measure
    if not has_totals(measure) or not np.isfinite(moments.products).all():
        return None
    # Records of which no unit has any leave no term.
    empty = {name: column for name, column in sample.rows.columns.items() if isinstance(column, Ragged)}

    def value_at(totals: Array) -> Value:
        columns = moments.columns(totals)
        own = {name.removeprefix(prefix): each for name, each in columns.items() if name.startswith(prefix)}
        rows = Rows(1, {**empty, **own, UNITS: columns[UNITS]}, sample.rows.facts)
        return measure.of_totals(Totals(rows, None)) if measure.of_totals else measure.prepare(rows)(None)

    if not np.allclose(value_at(moments.totals), sample.value, rtol=1e-9, atol=1e-12, equal_nan=True):
        return None  # A variance from sums of squares cancels if the mean is far from 0.
    steps = _STEP * moments.directions
    slopes = [
        (value_at(moments.totals + step) - value_at(moments.totals - step)) / (2 * _STEP) for step in steps
    ]
    values = np.array(slopes).reshape(len(steps), *np.shape(sample.value))
    return Deviations(values, moments.units - 1, of_units=False)
