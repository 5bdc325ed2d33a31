"""The ROC curve, the calibration curve, and which groups have an AUC."""

from collections.abc import Mapping

import numpy as np

from jaeda.clicks._groups import Groups
from jaeda.clicks._rows import masses, ranking_of
from jaeda.core.details import Curves, Detail, Table
from jaeda.core.metric import Scored
from jaeda.core.rows import Rows
from jaeda.regression._details import binned_means


def details(scored: Scored) -> Mapping[str, Detail]:
    found: dict[str, Detail] = {}
    if predicted := [(bool(metric.options.get("bins")), rows) for metric, rows in scored if "pred" in rows]:
        found |= _curves(*min(predicted, key=lambda pair: pair[0]))
    if grouped := [rows for _, rows in scored if "group" in rows]:
        found["groups"] = _groups(grouped[0])
    return found


def _curves(are_binned: bool, rows: Rows) -> dict[str, Detail]:
    found: dict[str, Detail] = {}
    (clicks, non_clicks), pred = masses(rows), rows["pred"].astype(np.float64)
    if clicks.any() and non_clicks.any():
        curve = ranking_of(rows).roc_curve("clicks")
        found["roc_curve"] = Curves(
            "ROC curve", "False positive rate", "True positive rate", [curve], unit_square=True, diagonal=True
        )
    shown = clicks + non_clicks
    if shown.any() and not are_binned and pred.min() >= 0 and pred.max() <= 1:
        found["calibration"] = Curves(
            "Calibration",
            "Mean predicted probability in a bin",
            "Click-through rate",
            [binned_means("clicks", pred, clicks, shown)],
            diagonal=True,
            note=f"The prediction expects {(pred * shown).sum():,.1f} clicks; "
            f"there were {clicks.sum():,.0f}.",
        )
    return found


def _groups(rows: Rows) -> Table:
    clicks, non_clicks, _ = Groups.of(rows).plain.T
    kinds = {
        "both (scored)": (clicks > 0) & (non_clicks > 0),
        "no click": (clicks == 0) & (non_clicks > 0),
        "only clicks": (clicks > 0) & (non_clicks == 0),
    }
    shown = clicks + non_clicks
    columns = {
        "holding": list(kinds),
        "groups": np.array([np.count_nonzero(chosen) for chosen in kinds.values()]),
        "share_of_impressions": np.array([shown[chosen].sum() for chosen in kinds.values()]) / shown.sum(),
    }
    return Table("Groups", columns, note="Only a group with both a click and a non-click has an AUC.")
