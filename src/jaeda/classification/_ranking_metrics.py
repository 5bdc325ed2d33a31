"""The metrics of how scores rank the examples, at every threshold at once."""

from typing import Annotated, Any, Literal

from jaeda.classification._areas import Area
from jaeda.classification._options import Average, Bins, Labels, PosLabel
from jaeda.classification._task import TASK
from jaeda.core.measure import Measure
from jaeda.core.options import Help

__all__ = ["average_precision", "roc_auc"]


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="P(score of a positive > score of a negative) + P(tie) ÷ 2",
    use="To judge the ranking before a threshold is chosen. 0.5 is chance, whatever the share of positives.",
    reference="scikit-learn's roc_auc_score",
    undefined="unless there are both positive and negative examples",
)
def roc_auc(
    *,
    average: Average = "macro",
    multi_class: Annotated[
        Literal["raise", "ovr", "ovo"],
        Help("For more than two classes: ovr sets each against the rest, ovo averages over their pairs."),
    ] = "raise",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    max_fpr: Annotated[
        float | None, Help("Take the standardised area up to this false positive rate.", above=0, at_most=1)
    ] = None,
    bins: Bins = None,
    sample_weight: Any = None,
) -> Measure:
    """The area under the ROC curve: the chance that a positive example scores above a negative one."""
    return Area("roc_auc", average or "none", labels, pos_label, bins, multi_class, max_fpr).measure()


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="Σ over thresholds of (gain in recall) × precision",
    use="To judge the ranking when positives are rare. Chance is the share of positives.",
    reference="scikit-learn's average_precision_score",
    undefined="without a positive example",
)
def average_precision(
    *,
    average: Average = "macro",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    bins: Bins = None,
    sample_weight: Any = None,
) -> Measure:
    """The area under the precision-recall curve, without interpolation."""
    return Area("average_precision", average or "none", labels, pos_label, bins).measure()
