"""The metrics of the errors' sizes, in the truth's units or against its variance."""

import math
from functools import partial
from typing import Annotated, TypeAlias

from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.regression._errors import Errors, absolute_errors, error_measure, r2_measure
from jaeda.regression._moments import Covariation, explained_variances
from jaeda.regression._order import LargestError, Paired, largest_error, median_errors
from jaeda.regression._outputs import Multioutput, by_output
from jaeda.regression._task import TASK, WEIGHTLESS

__all__ = ["explained_variance", "mae", "max_error", "median_ae", "mse", "r2", "rmse"]

ForceFinite: TypeAlias = Annotated[
    bool,
    Help("For a constant truth, score 1 if the prediction is exact and 0 if not, rather than NaN and −inf."),
]


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ (prediction − truth)² ÷ n",
    use="When large errors cost much more than small ones. It is least for a model that predicts the mean.",
    reference="scikit-learn's mean_squared_error",
    undefined=WEIGHTLESS,
)
def mse(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The mean squared error."""
    return error_measure(Errors(), "mse", multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="√(Σ (prediction − truth)² ÷ n), for each output before they are averaged",
    use="As mse, but in the units of the truth.",
    reference="scikit-learn's root_mean_squared_error",
    undefined=WEIGHTLESS,
)
def rmse(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The root of the mean squared error."""
    return error_measure(Errors(), "rmse", multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ |prediction − truth| ÷ n",
    use="When a few outliers should not decide the score. It is least for a model that predicts the median.",
    reference="scikit-learn's mean_absolute_error",
    undefined=WEIGHTLESS,
)
def mae(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The mean absolute error."""
    return error_measure(Errors(), "mae", multioutput)


@TASK.metric(
    bounds=(-math.inf, 1),
    better="higher",
    formula="1 − Σ (prediction − truth)² ÷ Σ (truth − mean of the truth)²",
    use="To compare with always predicting the mean, which scores 0. A worse model scores below 0.",
    reference="scikit-learn's r2_score",
    undefined="with fewer than two examples, with no weight, or for a constant truth without force_finite",
)
def r2(
    *,
    multioutput: Multioutput = "uniform_average",
    force_finite: ForceFinite = True,
    sample_weight: object = None,
) -> Measure:
    """The coefficient of determination: the share of the truth's variance that the prediction explains."""
    return r2_measure(multioutput, force_finite)


@TASK.metric(
    bounds=(-math.inf, 1),
    better="higher",
    formula="1 − variance of (prediction − truth) ÷ variance of the truth",
    use="As r2, but a constant bias costs nothing. The gap between the two shows such a bias.",
    reference="scikit-learn's explained_variance_score",
    undefined="with no weight, or for a constant truth without force_finite",
)
def explained_variance(
    *,
    multioutput: Multioutput = "uniform_average",
    force_finite: ForceFinite = True,
    sample_weight: object = None,
) -> Measure:
    """The share of the truth's variance that is not left in the errors."""
    scores = partial(explained_variances, force_finite=force_finite)
    return by_output(Covariation(), scores, multioutput, explains_variance=True)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="the median of |prediction − truth|",
    use="For the typical error. Up to half of the predictions can be wild without moving it.",
    reference="scikit-learn's median_absolute_error",
    undefined=WEIGHTLESS,
)
def median_ae(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """The median absolute error."""
    return by_output(Paired(), median_errors, multioutput, per_unit=absolute_errors, smooth=False)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="the greatest |prediction − truth|, over all examples and outputs",
    use="When no single error may pass a limit. It grows with the number of examples.",
    reference="scikit-learn's max_error",
    no_interval="A resample never holds a larger error than the data does, though new data may.",
)
def max_error() -> Measure:
    """The largest absolute error."""
    return Measure(LargestError(), largest_error, per_unit=lambda rows: rows["largest_error"])
