"""Where each rating lies against its predicted interval."""

from dataclasses import dataclass

import numpy as np

from jaeda.core.additive import Summed, Totals
from jaeda.core.details import Details, Table
from jaeda.core.errors import InputError
from jaeda.core.measure import Value
from jaeda.core.metric import Scored
from jaeda.core.rows import Rows
from jaeda.recommendation._ratings.batch import RatingBatch


@dataclass(frozen=True)
class RatingIntervals(Summed[RatingBatch]):
    """`outside` is how far a rating lies from its interval. Every column is multiplied by any weight."""

    def extract(self, batch: RatingBatch) -> Rows:
        if batch.interval is None:
            raise InputError(
                "The interval metrics need lower and upper. Pass them, "
                "or name their columns with --lower and --upper."
            )
        truth, (lower, upper) = batch.truth.values, batch.interval
        below, above = truth < lower, truth > upper
        columns = {
            "inside": ~(below | above),
            "below": below,
            "above": above,
            "width": upper - lower,
            "outside": np.maximum(np.maximum(lower - truth, truth - upper), 0),
        }
        if batch.weight is not None:
            columns = {name: column * batch.weight for name, column in columns.items()}
        return batch.weighted(columns)

    def details(self, scored: Scored) -> Details:
        nominal = next((level for metric, _ in scored if (level := metric.options.get("nominal"))), None)
        return {"intervals": _intervals(scored[0][1], nominal)}


def mean_of(totals: Totals, name: str) -> Value:
    """The weighted mean of a column of `RatingIntervals`."""
    return totals[name] / (totals["weight"] if totals.facts["sample_weight"] else totals.units)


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
