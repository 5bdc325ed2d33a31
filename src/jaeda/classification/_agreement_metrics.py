"""The metrics of the whole confusion matrix."""

from functools import partial
from typing import Annotated, Literal

from jaeda.classification._agreement import cohen, matthews, mean_recall, of_classes, share_of_examples
from jaeda.classification._decisions import Decisions
from jaeda.classification._losses import TopK
from jaeda.classification._options import IgnoreIndex, Labels, Logits, PosLabel, Threshold
from jaeda.classification._pointwise import Needs, mean_of
from jaeda.classification._task import TASK
from jaeda.core.measure import Measure
from jaeda.core.options import Help

__all__ = ["accuracy", "balanced_accuracy", "hamming_loss", "kappa", "mcc"]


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
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The share of examples whose prediction is right. A multilabel example needs all its labels right."""
    if k is not None:
        needs: Needs = "scores" if k > 1 or logits else "probabilities"
        return mean_of(TopK(labels, pos_label, logits, k, threshold), needs, is_proportion=True)
    return share_of_examples(Decisions(threshold, logits), pos_label, labels, wrong=False)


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
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The mean of the recall of each class in the truth."""
    score = partial(mean_recall, adjusted=adjusted)
    return of_classes("balanced_accuracy", Decisions(threshold, logits), pos_label, score, each_class=True)


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="(TP·TN − FP·FN) ÷ √((TP + FP)(TP + FN)(TN + FP)(TN + FN)), and Gorodkin's form for more classes",
    use="As one number that is high only if every class is predicted well. 0 is chance.",
    reference="scikit-learn's matthews_corrcoef",
)
def mcc(
    *,
    pos_label: PosLabel = 1,
    threshold: Threshold = None,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The Matthews correlation between the true and the predicted class."""
    return of_classes("mcc", Decisions(threshold, logits), pos_label, matthews)


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="1 − disagreement ÷ the disagreement that the two sides' class shares give by chance",
    use="For agreement between raters. With weights, for ordered grades, where a near miss costs less.",
    reference="scikit-learn's cohen_kappa_score",
    undefined="when truth and prediction are all one and the same class",
)
def kappa(
    *,
    weights: Annotated[
        Literal["linear", "quadratic"] | None,
        Help("Weigh an error by how many places apart its classes are in labels, or by the square of that."),
    ] = None,
    labels: Labels = None,
    pos_label: PosLabel = 1,
    threshold: Threshold = None,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """Cohen's kappa: agreement beyond chance."""
    return cohen(Decisions(threshold, logits), pos_label, labels, weights)


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula="wrong labels ÷ (examples × labels)",
    use="For multilabel data, where accuracy is too strict. With one label an example it is 1 − accuracy.",
    reference="scikit-learn's hamming_loss",
    undefined="when every sample_weight is 0",
)
def hamming_loss(
    *,
    pos_label: PosLabel = 1,
    threshold: Threshold = None,
    logits: Logits = False,
    ignore_index: IgnoreIndex = None,
    sample_weight: object = None,
) -> Measure:
    """The share of labels that are wrong."""
    return share_of_examples(Decisions(threshold, logits), pos_label, None, wrong=True)
