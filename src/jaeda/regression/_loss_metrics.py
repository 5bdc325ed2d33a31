"""The metrics of relative errors, of quantiles, and of counts and amounts."""

import math
from typing import Annotated

import numpy as np

from jaeda.core.additive import additive
from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.regression._losses import (
    Deviance,
    ErrorAndSize,
    Pinball,
    RelativeError,
    SquaredLogError,
    SymmetricError,
    mean_loss,
    share_of_size,
)
from jaeda.regression._outputs import Multioutput
from jaeda.regression._task import TASK, WEIGHTLESS

__all__ = [
    "gamma_deviance",
    "mape",
    "msle",
    "pinball",
    "poisson_deviance",
    "rmsle",
    "smape",
    "tweedie_deviance",
    "wape",
]


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ |prediction − truth| ÷ |truth|, over n; 0.1 is 10%",
    use="When errors count relative to the truth. Truths near 0 dominate it, and it favours low guesses.",
    reference="scikit-learn's mean_absolute_percentage_error",
    undefined=WEIGHTLESS,
)
def mape(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The mean absolute percentage error, as a fraction. A truth of 0 is an error."""
    return mean_loss(RelativeError(), multioutput)


@TASK.metric(
    bounds=(0, 2),
    better="lower",
    formula="Σ 2 |prediction − truth| ÷ (|truth| + |prediction|), over n, where 0 ÷ 0 is 0",
    use="As mape, but bounded. Any miss of a truth of 0 scores the worst value, 2.",
    reference="TorchMetrics' SymmetricMeanAbsolutePercentageError",
    undefined=WEIGHTLESS,
)
def smape(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The symmetric mean absolute percentage error, from 0 to 2."""
    return mean_loss(SymmetricError(), multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ |prediction − truth| ÷ Σ |truth|, over all examples and outputs",
    use="For demand forecasts with zeros: the total error as a share of the total volume.",
    reference="TorchMetrics' WeightedMeanAbsolutePercentageError",
    undefined="when the truth is all 0, or has no weight",
)
def wape(*, sample_weight: object = None) -> Measure:
    """The weighted absolute percentage error, as a fraction."""
    return additive(ErrorAndSize(), share_of_size)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ (ln(1 + prediction) − ln(1 + truth))² ÷ n",
    use="For amounts that span orders of magnitude, where being off by a factor matters.",
    reference="scikit-learn's mean_squared_log_error",
    undefined=WEIGHTLESS,
)
def msle(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The mean squared logarithmic error."""
    return mean_loss(SquaredLogError(), multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="√(Σ (ln(1 + prediction) − ln(1 + truth))² ÷ n)",
    use="As msle. For large values it is about the typical relative error.",
    reference="scikit-learn's root_mean_squared_log_error",
    undefined=WEIGHTLESS,
)
def rmsle(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The root of the mean squared logarithmic error."""
    return mean_loss(SquaredLogError(), multioutput, np.sqrt)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ (alpha × shortfall + (1 − alpha) × excess of the prediction) ÷ n",
    use="For a predicted quantile. It is least for a model that predicts the quantile alpha.",
    reference="scikit-learn's mean_pinball_loss",
    undefined=WEIGHTLESS,
)
def pinball(
    *,
    alpha: Annotated[float, Help("The quantile that is predicted.", at_least=0, at_most=1)] = 0.5,
    multioutput: Multioutput = "uniform_average",
    sample_weight: object = None,
) -> Measure:
    """The pinball, or quantile, loss. At alpha=0.5 it is half of mae."""
    return mean_loss(Pinball(alpha), multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="2 Σ (truth × ln(truth ÷ prediction) − truth + prediction) ÷ n",
    use="For counts, whose variance grows with their mean.",
    reference="scikit-learn's mean_poisson_deviance",
    undefined=WEIGHTLESS,
)
def poisson_deviance(
    *, multioutput: Multioutput = "uniform_average", sample_weight: object = None
) -> Measure:
    """The mean Poisson deviance."""
    return mean_loss(Deviance(1.0), multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="2 Σ (ln(prediction ÷ truth) + truth ÷ prediction − 1) ÷ n",
    use="For positive amounts, such as the sizes of claims. Only relative errors count.",
    reference="scikit-learn's mean_gamma_deviance",
    undefined=WEIGHTLESS,
)
def gamma_deviance(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The mean gamma deviance."""
    return mean_loss(Deviance(2.0), multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="2 Σ (y^(2−p) ÷ ((1−p)(2−p)) − y ŷ^(1−p) ÷ (1−p) + ŷ^(2−p) ÷ (2−p)) ÷ n, for the power p",
    use="For amounts that are often exactly 0, such as insurance losses, with a power from 1 to 2.",
    reference="scikit-learn's mean_tweedie_deviance",
    undefined=WEIGHTLESS,
)
def tweedie_deviance(
    *,
    power: Annotated[float, Help("The variance grows as the mean to this power.")] = 0.0,
    multioutput: Multioutput = "uniform_average",
    sample_weight: object = None,
) -> Measure:
    """The mean Tweedie deviance. The powers 0, 1 and 2 give mse, and the Poisson and gamma deviances."""
    if 0 < power < 1:
        raise InputError(f"No Tweedie distribution has a power between 0 and 1, such as {power:g}.")
    return mean_loss(Deviance(power), multioutput)
