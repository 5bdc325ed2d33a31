"""How well the prediction ranks clicks above non-clicks: over all impressions, and within groups."""

import math
from decimal import ROUND_CEILING, Context, Decimal
from typing import Annotated, Any, Literal

import numpy as np

from jaeda.classification._options import Bins
from jaeda.clicks._groups import Grouped, Groups
from jaeda.clicks._rows import Scores, ranking_of
from jaeda.clicks._task import TASK
from jaeda.core.errors import warn
from jaeda.core.measure import Measure, Placements, Scorer, Weights
from jaeda.core.options import Help
from jaeda.core.rows import Rows

__all__ = ["group_auc", "roc_auc"]


def _placements(rows: Rows) -> Placements | None:
    return None if "weight" in rows else ranking_of(rows).placements()


def _error_bound(rows: Rows) -> float:
    """Half the share of pairs that fall in one bin, rounded up to two figures."""
    _, clicks, non_clicks = ranking_of(rows).steps()
    if not (tied := (np.diff(clicks, prepend=0) * np.diff(non_clicks, prepend=0)).sum()):
        return 0.0
    share = Decimal(f"{tied / clicks[-1] / non_clicks[-1] / 2:.9g}")
    return float(Context(prec=2, rounding=ROUND_CEILING).plus(share))


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="P(a clicked impression scores above one that was not), with ties as halves",
    use="To judge the order of the predictions alone, whatever their scale. Chance is 0.5.",
    reference="scikit-learn's roc_auc_score",
    undefined="when no impression or every impression is clicked",
)
def roc_auc(*, bins: Bins = None, impressions: Any = None, sample_weight: Any = None) -> Measure:
    """The area under the ROC curve, over all impressions."""

    def prepare(rows: Rows) -> Scorer:
        if bins:
            warn(f"roc_auc with bins={bins} is within {_error_bound(rows):g} of the exact value.")
        return ranking_of(rows).auc

    facts = (lambda rows: {"error_bound": _error_bound(rows)}) if bins else None
    return Measure(Scores(bins), prepare, placements=_placements, facts=facts)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="Σ w · AUC of a group ÷ Σ w, over the groups that have both a click and a non-click",
    use="When items compete only within a user or a request. Knowing who clicks a lot earns nothing here.",
    reference="Zhou et al. (2018), Deep Interest Network; scikit-learn's roc_auc_score for each group",
    undefined="when no group has both a click and a non-click",
)
def group_auc(
    *,
    weighting: Annotated[
        Literal["impressions", "clicks", "uniform"],
        Help("What a group's weight w is: its impressions, its clicks, or 1."),
    ] = "impressions",
    groups: Any = None,
    impressions: Any = None,
    sample_weight: Any = None,
) -> Measure:
    """The mean of each group's own AUC. Its interval resamples whole groups."""

    def prepare(rows: Rows) -> Scorer:
        found = Groups.of(rows)

        def score(weights: Weights) -> float:
            pairs, times = found.under(weights)
            mixed = (pairs[:, 0] > 0) & (pairs[:, 1] > 0)
            (clicks, non_clicks, right), times = pairs[mixed].T, times[mixed]
            if weighting != "uniform":
                times = times * (clicks if weighting == "clicks" else clicks + non_clicks)
            total = times.sum()
            return (
                min(1.0, float((times * (right / clicks / non_clicks)).sum() / total)) if total else math.nan
            )

        return score

    return Measure(Grouped(), prepare, groups=lambda rows: Groups.of(rows).codes)
