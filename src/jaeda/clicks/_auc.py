"""How well the prediction ranks clicks above non-clicks: over all impressions, and within groups."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from jaeda.classification._bin_error import error_bound
from jaeda.classification._options import Bins
from jaeda.clicks._details import curve_details
from jaeda.clicks._groups import Grouped, Groups
from jaeda.clicks._rows import Clicks, Counted, are_plain_impressions, counts_like, masses, ranking_of
from jaeda.clicks._task import TASK
from jaeda.core.details import Details
from jaeda.core.errors import warn
from jaeda.core.measure import Measure, Placements, Scorer, Weights
from jaeda.core.metric import Scored
from jaeda.core.options import Help
from jaeda.core.rows import Rows

__all__ = ["group_auc", "roc_auc"]


@dataclass(frozen=True)
class ClickScores(Counted):
    """Compact rows are the distinct scores in order, with their counts."""

    bins: int | None = None

    def extract(self, batch: Clicks) -> Rows:
        if self.bins is None:
            return batch.rows(pred=batch.scores())
        bins = np.floor(np.multiply(batch.probabilities("bins"), self.bins, dtype=np.float64))
        return batch.rows(pred=np.minimum(bins, self.bins - 1) / self.bins)

    def compact(self, rows: Rows) -> Rows:
        scores = rows["pred"]
        if are_plain_impressions(rows):
            distinct, shown = np.unique(scores, return_counts=True)
            clicked = np.searchsorted(distinct, np.sort(scores[rows["clicks"]]))
            clicks = np.bincount(clicked, minlength=len(distinct))
            counts = [clicks, shown - clicks]
        else:
            order = np.argsort(scores, kind="stable")  # Compact rows come as sorted runs, which this merges.
            scores = scores[order]
            starts = np.flatnonzero(np.append(True, scores[1:] != scores[:-1]))
            distinct, counts = scores[starts], [np.add.reduceat(mass[order], starts) for mass in masses(rows)]
        is_long = self.bins is None and "weight" not in rows  # Nearly a row an impression, with tiny counts.
        counts = [
            count.astype(np.min_scalar_type(int(count.max())) if is_long else np.float64) for count in counts
        ]
        return counts_like(rows, {"pred": distinct, "clicks": counts[0], "non_clicks": counts[1]})

    def pooled(self, rows: Rows) -> Rows | None:
        return rows if "non_clicks" in rows and "weight" not in rows else None

    def details(self, scored: Scored) -> Details:
        return curve_details(scored)


def _placements(rows: Rows) -> Placements | None:
    return None if "weight" in rows else ranking_of(rows).placements()


def _support(rows: Rows) -> float:
    clicks = float(rows["clicks"].sum())
    return min(clicks, float(rows["non_clicks"].sum()) if "non_clicks" in rows else rows.size - clicks)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="P(a clicked impression scores above one that was not), with ties as halves",
    use="To judge the order of the predictions alone, whatever their scale. Chance is 0.5.",
    reference="scikit-learn's roc_auc_score",
    undefined="when no impression or every impression is clicked",
)
def roc_auc(*, bins: Bins = None, impressions: object = None, sample_weight: object = None) -> Measure:
    """The area under the ROC curve, over all impressions."""

    def prepare(rows: Rows) -> Scorer:
        if bins:
            warn(
                f"roc_auc with bins={bins} is within {error_bound([ranking_of(rows)]):g} of the exact value."
            )
        return ranking_of(rows).auc

    facts = (lambda rows: {"error_bound": error_bound([ranking_of(rows)])}) if bins else None
    return Measure(ClickScores(bins), prepare, support=_support, placements=_placements, facts=facts)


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
    groups: object = None,
    impressions: object = None,
    sample_weight: object = None,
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
