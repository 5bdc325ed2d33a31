"""The metrics that are a ratio of true and false positives and negatives."""

from functools import lru_cache
from typing import Annotated, Any

from jaeda.classification._options import Average, Labels, PosLabel, Threshold, ZeroDivision
from jaeda.classification._rates import F1, FALL_OUT, PRECISION, RECALL, SPECIFICITY, Averaged, f_score
from jaeda.classification._task import TASK
from jaeda.core.measure import Measure
from jaeda.core.options import Help

__all__ = ["f1", "fall_out", "fbeta", "precision", "recall", "specificity"]

_ZERO_OVER_ZERO = "where it is 0 ÷ 0 and zero_division is nan"


@lru_cache(maxsize=64, typed=True)  # Building a measure would be a large part of a short call.
def _averaged(*options: Any) -> Measure:
    return Averaged(*options).measure()


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="TP ÷ (TP + FP)",
    use="When a false alarm is costly, as in a spam filter.",
    reference="scikit-learn's precision_score",
    undefined=_ZERO_OVER_ZERO,
)
def precision(
    *,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The share of predicted positives that are right."""
    return _averaged(PRECISION, average, labels, pos_label, zero_division, threshold)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="TP ÷ (TP + FN)",
    use="When a miss is costly, as in screening for a disease.",
    reference="scikit-learn's recall_score",
    undefined=_ZERO_OVER_ZERO,
)
def recall(
    *,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The share of true positives that are found; also called sensitivity, or the true positive rate."""
    return _averaged(RECALL, average, labels, pos_label, zero_division, threshold)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="2 TP ÷ (2 TP + FP + FN)",
    use="When the positive class is rare, and misses and false alarms matter alike.",
    reference="scikit-learn's f1_score",
    undefined=_ZERO_OVER_ZERO,
)
def f1(
    *,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The harmonic mean of precision and recall."""
    return _averaged(F1, average, labels, pos_label, zero_division, threshold)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="(1 + β²) TP ÷ ((1 + β²) TP + FP + β² FN)",
    use="When recall matters beta times as much as precision.",
    reference="scikit-learn's fbeta_score",
    undefined=_ZERO_OVER_ZERO,
)
def fbeta(
    *,
    beta: Annotated[float, Help("How many times more recall matters than precision.", at_least=0)] = 1.0,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """A weighted harmonic mean of precision and recall."""
    return _averaged(f_score(beta, "fbeta"), average, labels, pos_label, zero_division, threshold)


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula="FP ÷ (FP + TN)",
    use="To know how often a negative example raises a false alarm.",
    reference="scikit-learn's multilabel_confusion_matrix",
    undefined=_ZERO_OVER_ZERO,
)
def fall_out(
    *,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The share of negatives that are predicted positive: the false positive rate."""
    return _averaged(FALL_OUT, average, labels, pos_label, zero_division, threshold)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="TN ÷ (TN + FP)",
    use="Beside recall, to describe a diagnostic test.",
    reference="scikit-learn's multilabel_confusion_matrix",
    undefined=_ZERO_OVER_ZERO,
)
def specificity(
    *,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The share of negatives that are predicted negative: the true negative rate."""
    return _averaged(SPECIFICITY, average, labels, pos_label, zero_division, threshold)
