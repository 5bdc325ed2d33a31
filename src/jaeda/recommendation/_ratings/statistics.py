"""What is kept of each rating: its error, its interval, and how uncertain it was."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaeda.core.additive import Summed, Totals
from jaeda.core.errors import InputError
from jaeda.core.inputs import Batch
from jaeda.core.measure import Statistic
from jaeda.core.rows import Array, Rows
from jaeda.io.examples import Values
from jaeda.regression._batch import Numbers
from jaeda.regression._errors import Errors


@dataclass(kw_only=True, slots=True)
class Ratings(Batch):
    truth: Values
    pred: Values | None
    weight: "Array | None"
    interval: tuple[Array, Array] | None
    uncertainty: "Array | None"

    def predicted(self) -> Values:
        if self.pred is None:
            raise InputError(
                "The predicted ratings are missing. Pass them, or name their column with --pred."
            )
        return self.pred

    def weighted(self, columns: dict[str, Array]) -> Rows:
        if self.weight is not None:
            columns["weight"] = self.weight.copy()
        return Rows(self.size, columns, {"sample_weight": self.weight is not None})


@dataclass(frozen=True)
class RatingErrors(Errors):
    def extract(self, batch: Ratings) -> Rows:  # type: ignore[override]
        return super().extract(
            Numbers(size=batch.size, truth=batch.truth, pred=batch.predicted(), weight=batch.weight)
        )


@dataclass(frozen=True)
class Intervals(Summed):
    """`outside` is how far a rating lies from its interval. Every column is multiplied by any weight."""

    def extract(self, batch: Ratings) -> Rows:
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


def mean_of(totals: Totals, name: str) -> Any:
    """The weighted mean of a column of `Intervals`."""
    return totals[name] / (totals["weight"] if totals.facts["sample_weight"] else totals.units)


@dataclass(frozen=True)
class Uncertain(Statistic):
    def extract(self, batch: Ratings) -> Rows:
        uncertainty = batch.uncertainty
        if uncertainty is None:
            if batch.interval is None:
                raise InputError(
                    "confidence needs each prediction's uncertainty, or else its lower and upper. "
                    "Pass them, or name the column with --uncertainty."
                )
            uncertainty = _widths(*batch.interval)
        error = np.subtract(batch.predicted().values, batch.truth.values, dtype=np.float64)
        return batch.weighted({"error": error, "uncertainty": uncertainty})


def _widths(lower: Array, upper: Array) -> Array:
    """Rounded to float32, so that 3.6 − 3.1 ties with 2.7 − 2.2 and rounding error ranks nothing."""
    return np.asarray((upper - lower).astype(np.float32))


class Dropping:
    """The error of the ratings that are left as the least certain are dropped."""

    def __init__(self, rows: Rows, root: bool, uncertainty: "Array | None" = None) -> None:
        self._root = root
        self._levels = np.unique(
            rows["uncertainty"] if uncertainty is None else uncertainty, return_inverse=True
        )[1]
        self._masses = rows["weight"] if "weight" in rows else np.ones(rows.size)
        self._losses = self._masses * (rows["error"] ** 2 if root else np.abs(rows["error"]))

    def errors(self, dropped: Array, weights: "Array | None" = None) -> Array:
        """For each share dropped. Equally uncertain ratings are dropped in equal part."""
        masses, losses = (
            np.append(0.0, np.cumsum(np.bincount(self._levels, each if weights is None else each * weights)))
            for each in (self._masses, self._losses)
        )
        kept = (1 - dropped) * masses[-1]
        means = np.interp(kept, masses, losses) / kept
        return np.asarray(np.sqrt(means) if self._root else means)
