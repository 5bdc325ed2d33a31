"""The metrics of how scores rank the examples, at every threshold at once."""

from typing import Annotated, Literal

from jaeda.classification._curve_summary import CurveSummary
from jaeda.classification._options import Average, Bins, IgnoreIndex, Labels, Logits, PosLabel
from jaeda.classification._task import TASK
from jaeda.classification._tuning import equal_error, false_alarms, highest, precisions, recalls
from jaeda.core.measure import Measure
from jaeda.core.options import Help

__all__ = [
    "average_precision",
    "eer",
    "precision_at_recall",
    "recall_at_fpr",
    "recall_at_precision",
    "roc_auc",
]

_ONE_CLASS, _NO_POSITIVE = (
    "unless there are both positive and negative examples",
    "without a positive example",
)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="P(score of a positive > score of a negative) + P(tie) ÷ 2",
    use="To judge the ranking before a threshold is chosen. 0.5 is chance, whatever the share of positives.",
    reference="scikit-learn's roc_auc_score",
    undefined=_ONE_CLASS,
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
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The area under the ROC curve: the chance that a positive example scores above a negative one."""
    return CurveSummary("roc_auc", average, labels, pos_label, logits, bins, multi_class, max_fpr).measure()


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="Σ over thresholds of (gain in recall) × precision",
    use="To judge the ranking when positives are rare. Chance is the share of positives.",
    reference="scikit-learn's average_precision_score",
    undefined=_NO_POSITIVE,
)
def average_precision(
    *,
    average: Average = "macro",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    bins: Bins = None,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The area under the precision-recall curve, without interpolation."""
    return CurveSummary("average_precision", average, labels, pos_label, logits, bins).measure()


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula="the false positive rate where it equals the false negative rate",
    use="To compare systems that verify a speaker or a face, with no threshold to agree on.",
    reference="scikit-learn's roc_curve, interpolated; TorchMetrics' EER with interpolate=false",
    undefined=_ONE_CLASS,
)
def eer(
    *,
    interpolate: Annotated[
        bool, Help("Cross the curve between its points. If not, average the two rates at the nearest point.")
    ] = True,
    average: Average = "macro",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The equal error rate."""
    point = equal_error(interpolate)
    return CurveSummary("eer", average, labels, pos_label, logits, point=point).measure()


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="the highest recall of a threshold whose precision is at least min_precision, or 0",
    use="When a product promises a precision, and should find as much as it can.",
    reference="TorchMetrics' RecallAtFixedPrecision",
    undefined=_NO_POSITIVE,
)
def recall_at_precision(
    *,
    min_precision: Annotated[float, Help("The precision to keep.", at_least=0, at_most=1)] = 0.9,
    average: Average = "macro",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The best recall at a given precision."""
    point = highest(recalls, precisions, low=min_precision)
    return CurveSummary("recall_at_precision", average, labels, pos_label, logits, point=point).measure()


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="the highest precision of a threshold whose recall is at least min_recall",
    use="When a share of the positives must be found, with as few false alarms as can be.",
    reference="TorchMetrics' PrecisionAtFixedRecall",
    undefined=_NO_POSITIVE,
)
def precision_at_recall(
    *,
    min_recall: Annotated[float, Help("The recall to keep.", above=0, at_most=1)] = 0.9,
    average: Average = "macro",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The best precision at a given recall."""
    point = highest(precisions, recalls, low=min_recall)
    return CurveSummary("precision_at_recall", average, labels, pos_label, logits, point=point).measure()


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="the highest recall of a threshold whose false positive rate is at most max_fpr",
    use="When there is a budget for false alarms, as in detecting fraud or malware.",
    reference="TorchMetrics' SensitivityAtSpecificity, at a specificity of 1 − max_fpr",
    undefined=_ONE_CLASS,
)
def recall_at_fpr(
    *,
    max_fpr: Annotated[float, Help("The false positive rate to stay within.", at_least=0, at_most=1)] = 0.01,
    average: Average = "macro",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The best recall at a given false positive rate."""
    point = highest(recalls, false_alarms, high=max_fpr)
    return CurveSummary("recall_at_fpr", average, labels, pos_label, logits, point=point).measure()
