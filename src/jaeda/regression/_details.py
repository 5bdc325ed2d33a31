"""Scores for each output, the truth against the prediction, and the distribution of the errors."""

from collections.abc import Mapping

import numpy as np

from jaeda.core.details import Curve, Curves, Detail, Table
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Rows
from jaeda.regression._errors import as_matrix, is_compact, mass_of, output_names
from jaeda.regression._measures import mean_errors, r2_and_spread

_MOST_CURVES = 8
_BINS = 20
_SHARES = np.linspace(0, 1, 101)


def details(scored: Scored) -> Mapping[str, Detail]:
    return error_details(scored[0][1])


def error_details(rows: Rows) -> dict[str, Detail]:
    found: dict[str, Detail] = {}
    names = output_names(rows)
    if len(names) > 1:
        rmse, mae = mean_errors(rows, None, "rmse"), mean_errors(rows, None, "mae")
        r2, _ = r2_and_spread(rows, None, force_finite=True)
        found["per_output"] = Table(
            "Each output", {"output": names, "rmse": rmse, "mae": mae, "r2": r2}, bars="rmse"
        )
    if is_compact(rows) or not mass_of(rows, None):
        return found
    weight = rows["weight"] if "weight" in rows else np.ones(rows.size)
    means, residuals = [], []
    for output, name in enumerate(names[:_MOST_CURVES]):
        truth, pred = (as_matrix(rows[side])[:, output].astype(np.float64) for side in ("truth", "pred"))
        label = str(name) if len(names) > 1 else "prediction"
        means.append(binned_means(label, pred, truth * weight, weight))
        residuals.append(Curve(label, _SHARES, _quantiles(pred - truth, weight, _SHARES)))
    note = f"The first {_MOST_CURVES} of {len(names)} outputs." if len(names) > _MOST_CURVES else ""
    found["predicted_vs_true"] = Curves(
        "Truth against prediction", "Mean prediction in a bin", "Mean truth", means, diagonal=True, note=note
    )
    found["residuals"] = Curves("Residuals", "Share of examples", "Prediction − truth", residuals, note=note)
    return found


def binned_means(name: str, pred: Array, totals: Array, masses: Array) -> Curve:
    """The mean prediction and the mean truth in bins of about equal mass. Equal predictions share a bin."""
    edges = np.unique(_quantiles(pred, masses, np.arange(1, _BINS) / _BINS))
    bins = np.searchsorted(edges, pred)
    mass, x, y = (np.bincount(bins, values) for values in (masses, pred * masses, totals))
    return Curve(name, x[mass > 0] / mass[mass > 0], y[mass > 0] / mass[mass > 0])


def _quantiles(values: Array, masses: Array, shares: Array) -> Array:
    held = np.flatnonzero(masses)
    order = held[np.argsort(values[held])]
    running = np.cumsum(masses[order])
    return np.asarray(values[order[np.searchsorted(running, shares * running[-1])]])
