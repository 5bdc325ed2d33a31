"""Residuals, the intervals against their nominal level, and the error as predictions are dropped."""

from collections.abc import Mapping

import numpy as np

from jaeda.core.additive import Totals
from jaeda.core.details import Curve, Curves, Detail, Table
from jaeda.core.metric import Scored
from jaeda.core.rows import Rows
from jaeda.recommendation._ratings.statistics import Dropping, RatingErrors, Uncertain, mean_of
from jaeda.regression._errors import error_details

_DROPPED = np.arange(100) / 100


def details(scored: Scored) -> Mapping[str, Detail]:
    found: dict[str, Detail] = {}
    nominal = next((level for metric, _ in scored if (level := metric.options.get("nominal"))), None)
    for metric, rows in scored:
        if isinstance(metric.measure.statistic, RatingErrors):
            found |= {} if "residuals" in found else error_details(rows)
        elif not isinstance(metric.measure.statistic, Uncertain):
            found["intervals"] = _intervals(rows, nominal)
        elif "confidence_curve" not in found:
            found["confidence_curve"] = _dropping(rows, metric.options["error"])
    return found


def _intervals(rows: Rows, nominal: float | None) -> Table:
    totals = Totals(rows, None)
    places = ("inside", "below", "above")
    shares = np.array([mean_of(totals, place) for place in places])
    columns = {"rating": np.array(places).tolist(), "share": shares}
    if nominal is None:
        return Table("Ratings and their intervals", columns, bars="share")
    expected = np.array([nominal, (1 - nominal) / 2, (1 - nominal) / 2])
    note = ""
    if nominal < 1:
        score = mean_of(totals, "width") + 2 / (1 - nominal) * mean_of(totals, "outside")
        note = f"Winkler's interval score, which adds a cost for each miss to the width, is {score:.4g}."
    columns |= {"nominal": expected, "difference": shares - expected}
    return Table("Ratings and their intervals", columns, bars="share", note=note)


def _dropping(rows: Rows, error: str) -> Curves:
    orders = {"least certain first": None, "largest error first": np.abs(rows["error"])}
    curves = [
        Curve(name, _DROPPED, Dropping(rows, error == "rmse", by).errors(_DROPPED))
        for name, by in orders.items()
    ]
    return Curves(
        "Error as predictions are dropped",
        "Share dropped",
        error.upper(),
        curves,
        note="Dropping the largest errors first is the best that any uncertainty could do.",
    )
