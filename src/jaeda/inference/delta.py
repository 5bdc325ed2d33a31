"""The delta method: a standard error from totals and their cross-products, without the units."""

from collections.abc import Callable, Mapping

import numpy as np

from jaeda.core.additive import UNITS, Summed, Totals
from jaeda.core.measure import Measure, Value
from jaeda.core.moments import PRODUCTS, flattened, with_totals
from jaeda.core.rows import Array, Column, Rows
from jaeda.inference.design import MetricSample
from jaeda.inference.deviations import Deviations

_STEP = 1e-3
"""In standard errors."""


def has_totals(measure: Measure) -> bool:
    return measure.of_totals is not None or isinstance(measure.statistic, Summed)


def _directions(moments: Rows) -> Array:
    """Independent changes of the totals, each by one standard error.

    Slopes along these keep their precision where those along single totals would cancel.
    """
    products, units = moments[PRODUCTS][0], moments[UNITS][0]
    scales = np.sqrt(np.diagonal(products))
    inverse = np.divide(1, scales, out=np.zeros(len(scales)), where=scales > 0)
    variances, axes = np.linalg.eigh(products * inverse * inverse[:, np.newaxis])
    real = variances > 1e-15 * len(variances)
    return np.asarray((axes[:, real] * np.sqrt(variances[real] * units / (units - 1))).T * scales)


def by_delta(
    subject: MetricSample, moments: Rows, own: Callable[[Mapping[str, Column]], Mapping[str, Column]] = dict
) -> Deviations | None:
    """`own` picks the subject's columns if the moments are of several systems. None if they do not serve."""
    measure, units = subject.metric.measure, float(moments[UNITS][0])
    if not has_totals(measure) or units < 2 or not np.isfinite(moments[PRODUCTS]).all():
        return None

    def value_at(flat: Array) -> Value:
        rows = Rows(1, own(with_totals(moments, flat)), subject.rows.facts)
        return measure.of_totals(Totals(rows, None)) if measure.of_totals else measure.prepare(rows)(None)

    totals = flattened(moments)
    if not np.allclose(value_at(totals), subject.value, rtol=1e-9, atol=1e-12, equal_nan=True):
        return None  # A variance from sums of squares cancels if the mean is far from 0.
    steps = _STEP * moments.cached(_directions, lambda: _directions(moments))
    slopes = [(value_at(totals + step) - value_at(totals - step)) / (2 * _STEP) for step in steps]
    values = np.array(slopes).reshape(len(steps), *np.shape(subject.value))
    return Deviations(values, units - 1, of_units=False)
