"""The metrics of predicted probabilities."""

import math
from typing import Annotated, Any, Literal

from jaeda.classification._options import Labels, PosLabel
from jaeda.classification._pointwise import LogLoss, SquaredError, mean_of
from jaeda.classification._task import TASK
from jaeda.core.measure import Measure
from jaeda.core.options import Help

__all__ = ["brier", "log_loss"]


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="−Σ ln(probability of the true class) ÷ n",
    use="When the probabilities themselves are used. It punishes confident errors hard.",
    reference="scikit-learn's log_loss",
    undefined="when every sample_weight is 0",
)
def log_loss(*, labels: Labels = None, pos_label: PosLabel = 1, sample_weight: Any = None) -> Measure:
    """The cross-entropy of the predicted probabilities, in nats."""
    return mean_of(LogLoss(labels, pos_label))


@TASK.metric(
    bounds=(0, 2),
    better="lower",
    formula="Σ over examples and classes of (probability − outcome)² ÷ n, halved for two classes",
    use="Like log_loss, but bounded, so that a few confident errors cannot dominate it.",
    reference="scikit-learn's brier_score_loss",
    undefined="when every sample_weight is 0",
)
def brier(
    *,
    labels: Labels = None,
    pos_label: PosLabel = 1,
    scale_by_half: Annotated[
        Literal["auto"] | bool, Help("Halve the score, so that it is at most 1. auto halves for two classes.")
    ] = "auto",
    sample_weight: Any = None,
) -> Measure:
    """The mean squared error of the predicted probabilities."""
    return mean_of(SquaredError(labels, pos_label, scale_by_half))
