"""The metrics that are a ratio of true and false positives and negatives."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Annotated, Any, ParamSpec, cast

from jaeda.classification import _fractions as fractions
from jaeda.classification._options import (
    Average,
    IgnoreIndex,
    Labels,
    Logits,
    PosLabel,
    Threshold,
    ZeroDivision,
)
from jaeda.classification._rates import Averaged
from jaeda.classification._task import TASK
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.task import MetricFunction

__all__ = [
    "f1",
    "fall_out",
    "fbeta",
    "jaccard",
    "npv",
    "precision",
    "recall",
    "selection_rate",
    "specificity",
]

Options = ParamSpec("Options")
_ZERO_OVER_ZERO = "where it is 0 ÷ 0 and zero_division is nan"


def _rates_with(
    options: Callable[Options, tuple[Any, ...]],
) -> Callable[..., MetricFunction[Options]]:
    """Registers rates that share this list of options. `described` is as in `Task.metric`."""

    def register(rate: fractions.Rate, summary: str, **described: Any) -> MetricFunction[Options]:
        @wraps(options)
        def build(*none: Options.args, **given: Options.kwargs) -> Measure:
            return Averaged(rate, *options(*none, **given)).measure()

        build.__name__, build.__qualname__, build.__doc__ = rate.name, rate.name, summary
        # Building a measure would be a large part of a short call.
        cached = cast(Callable[Options, Measure], lru_cache(maxsize=64, typed=True)(build))
        return TASK.metric(bounds=(0, 1), undefined=_ZERO_OVER_ZERO, **described)(cached)

    return register


@_rates_with
def _rate(
    *,
    average: Average = "binary",
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> tuple[Any, ...]:
    return average, labels, pos_label, zero_division, threshold, logits


precision = _rate(
    fractions.PRECISION,
    "The share of predicted positives that are right.",
    better="higher",
    formula="TP ÷ (TP + FP)",
    use="When a false alarm is costly, as in a spam filter.",
    reference="scikit-learn's precision_score",
)
recall = _rate(
    fractions.RECALL,
    "The share of true positives that are found; also called sensitivity, or the true positive rate.",
    better="higher",
    formula="TP ÷ (TP + FN)",
    use="When a miss is costly, as in screening for a disease.",
    reference="scikit-learn's recall_score",
)
f1 = _rate(
    fractions.F1,
    "The harmonic mean of precision and recall.",
    better="higher",
    formula="2 TP ÷ (2 TP + FP + FN)",
    use="When the positive class is rare, and misses and false alarms matter alike.",
    reference="scikit-learn's f1_score",
)
fall_out = _rate(
    fractions.FALL_OUT,
    "The share of negatives that are predicted positive: the false positive rate.",
    better="lower",
    formula="FP ÷ (FP + TN)",
    use="To know how often a negative example raises a false alarm.",
    reference="scikit-learn's multilabel_confusion_matrix",
)
specificity = _rate(
    fractions.SPECIFICITY,
    "The share of negatives that are predicted negative: the true negative rate.",
    better="higher",
    formula="TN ÷ (TN + FP)",
    use="Beside recall, to describe a diagnostic test.",
    reference="scikit-learn's multilabel_confusion_matrix",
)
npv = _rate(
    fractions.NPV,
    "The share of predicted negatives that are right: the negative predictive value.",
    better="higher",
    formula="TN ÷ (TN + FN)",
    use="To know how far a negative test rules a disease out. It depends on how rare the positives are.",
    reference="TorchMetrics' NegativePredictiveValue",
)
jaccard = _rate(
    fractions.JACCARD,
    "The overlap of the true and the predicted positives, over their union.",
    better="higher",
    formula="TP ÷ (TP + FP + FN)",
    use="To compare sets of labels. For one class it ranks systems as f1 does.",
    reference="scikit-learn's jaccard_score",
)
selection_rate = _rate(
    fractions.SELECTION,
    "The share of examples that are predicted positive, whatever the truth.",
    better=None,
    formula="(TP + FP) ÷ n",
    use="With by= and gaps(), to check that groups are selected alike: demographic parity.",
    reference="scikit-learn's multilabel_confusion_matrix",
)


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
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """A weighted harmonic mean of precision and recall."""
    return Averaged(
        fractions.f_score(beta, "fbeta"), average, labels, pos_label, zero_division, threshold, logits
    ).measure()
