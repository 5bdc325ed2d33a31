"""The metrics of the whole confusion matrix."""

import math
from typing import Annotated, Any

import numpy as np

from jaeda.classification._counts import ConfusionCounts
from jaeda.classification._decisions import Decisions, counted
from jaeda.classification._options import Labels, PosLabel, Threshold
from jaeda.classification._pointwise import TopK, mean_of
from jaeda.classification._task import TASK
from jaeda.core.errors import InputError, warn
from jaeda.core.measure import Measure, Scorer, Weights
from jaeda.core.options import Help
from jaeda.core.rows import Label, Rows

__all__ = ["accuracy", "balanced_accuracy", "mcc"]


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="right predictions ÷ examples",
    use="When the classes are about equally common and all errors cost the same.",
    reference="scikit-learn's accuracy_score and top_k_accuracy_score",
    undefined="when every sample_weight is 0",
)
def accuracy(
    *,
    k: Annotated[
        int | None, Help("Count an example as right if its class is among the k highest scores.", at_least=1)
    ] = None,
    labels: Labels = None,
    pos_label: PosLabel = 1,
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The share of examples whose prediction is right. A multilabel example needs all its labels right."""
    if k is not None:
        return mean_of(
            TopK(labels, pos_label, k, threshold), "scores" if k > 1 else "probabilities", is_proportion=True
        )

    def prepare(rows: Rows) -> Scorer:
        counts = counted(rows, pos_label, labels)
        return lambda weights: np.divide(*counts.correct(weights))

    def proportion(rows: Rows) -> tuple[float, float] | None:
        counts = counted(rows, pos_label, labels)
        return None if counts.is_weighted else counts.correct(None)

    return Measure(
        statistic := Decisions(threshold),
        prepare,
        statistic.needs,
        swappable=True,
        per_unit=lambda rows: counted(rows, pos_label, labels).each_correct(),
        proportion=proportion,
    )


def _pairs(name: str, rows: Rows, pos_label: Label) -> ConfusionCounts:
    counts = counted(rows, pos_label, None)
    if not isinstance(counts, ConfusionCounts):
        raise InputError(f"{name} needs one label an example, but the data is multilabel.")
    return counts


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="the mean over the K true classes of TP ÷ (TP + FN); if adjusted, (that − 1/K) ÷ (1 − 1/K)",
    use="In place of accuracy when some classes are rare. It is at least 0 unless adjusted.",
    reference="scikit-learn's balanced_accuracy_score",
    undefined="when it is adjusted and the truth has one class, or when every sample_weight is 0",
)
def balanced_accuracy(
    *,
    adjusted: Annotated[bool, Help("Rescale so that chance scores 0.")] = False,
    pos_label: PosLabel = 1,
    threshold: Threshold = None,
    sample_weight: Any = None,
) -> Measure:
    """The mean of the recall of each class in the truth."""

    def prepare(rows: Rows) -> Scorer:
        counts = _pairs("balanced_accuracy", rows, pos_label)

        def score(weights: Weights) -> float:
            tally = counts.tally(weights)
            recalls = (tally.hits / tally.actual)[tally.actual > 0]
            if len(recalls) < 1 + adjusted:
                return math.nan
            chance = 1 / len(recalls) if adjusted else 0.0
            return float((recalls.mean() - chance) / (1 - chance))

        return score

    return Measure(statistic := Decisions(threshold), prepare, statistic.needs, swappable=True)


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="(TP·TN − FP·FN) ÷ √((TP + FP)(TP + FN)(TN + FP)(TN + FN)), and Gorodkin's form for more classes",
    use="As one number that is high only if every class is predicted well. 0 is chance.",
    reference="scikit-learn's matthews_corrcoef",
)
def mcc(*, pos_label: PosLabel = 1, threshold: Threshold = None, sample_weight: Any = None) -> Measure:
    """The Matthews correlation between the true and the predicted class."""

    def prepare(rows: Rows) -> Scorer:
        counts = _pairs("mcc", rows, pos_label)

        def score(weights: Weights) -> float:
            hits, predicted, actual, total, _ = counts.tally(weights)
            if min(np.count_nonzero(predicted), np.count_nonzero(actual)) < 2:
                warn("mcc counts as 0, since the truth or the prediction has a single class.")
                return 0.0
            true, said = actual / total, predicted / total
            spread = math.sqrt((true * (1 - true)).sum() * (said * (1 - said)).sum())
            return float(np.clip((hits / total - true * said).sum() / spread, -1, 1))

        return score

    return Measure(statistic := Decisions(threshold), prepare, statistic.needs, swappable=True)
