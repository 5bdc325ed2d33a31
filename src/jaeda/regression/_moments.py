"""The scores that are made of the two sides' means, variances and covariance."""

from dataclasses import dataclass

import numpy as np

from jaeda.core.measure import Weights
from jaeda.core.rows import Array, Rows
from jaeda.regression._errors import explained
from jaeda.regression._order import Paired
from jaeda.regression._spreads import Spread, compact_row, joint_spread, spread_of


@dataclass(frozen=True)
class Covariation(Paired):
    def compact(self, rows: Rows) -> Rows:
        truth, pred, joint = _moments(rows, None)
        spreads = {"truth": truth, "pred": pred, "error": spread_of(rows, None, "error")}
        return compact_row(rows, spreads, {"joint_spread": joint})


def _moments(rows: Rows, weights: Weights) -> tuple[Spread, Spread, Array]:
    truth, pred = spread_of(rows, weights, "truth"), spread_of(rows, weights, "pred")
    return truth, pred, joint_spread(rows, weights, truth, pred)


def explained_variances(rows: Rows, weights: Weights, force_finite: bool) -> Array:
    truth, errors = spread_of(rows, weights, "truth"), spread_of(rows, weights, "error")
    return explained(errors.spread, truth.spread, force_finite) + (0 if truth.mass else np.nan)


def correlations(rows: Rows, weights: Weights) -> Array:
    truth, pred, joint = _moments(rows, weights)
    return np.asarray((joint / np.sqrt(truth.spread) / np.sqrt(pred.spread)).clip(-1, 1))


def concordances(rows: Rows, weights: Weights, ddof: int) -> Array:
    truth, pred, joint = _moments(rows, weights)
    bias = truth.deviations(pred.origin) + pred.offset
    divisor = truth.mass - ddof if truth.mass > ddof else np.nan
    return np.asarray((2 * joint / (truth.spread + pred.spread + divisor * bias**2)).clip(-1, 1))
