"""The regression metrics."""

import math
from typing import Annotated, Any, TypeAlias

from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.regression._errors import Errors
from jaeda.regression._measures import Averaging, error_measure, r2_measure
from jaeda.regression._task import TASK

__all__ = ["mae", "mse", "r2", "rmse"]

Multioutput: TypeAlias = Annotated[
    Averaging,
    Help(
        "How several outputs combine: their mean, a value for each, by the truth's variance (r2 only), "
        "or by a list of weights.",
        at_least=0,
    ),
]
_WEIGHTLESS = "when every sample weight is 0"


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ (prediction − truth)² ÷ n",
    use="When large errors cost much more than small ones. It is least for a model that predicts the mean.",
    reference="scikit-learn's mean_squared_error",
    undefined=_WEIGHTLESS,
)
def mse(*, multioutput: Multioutput = "uniform_average", sample_weight: Any = None) -> Measure:
    """The mean squared error."""
    return error_measure(Errors(), "mse", multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="√(Σ (prediction − truth)² ÷ n), for each output before they are averaged",
    use="As mse, but in the units of the truth.",
    reference="scikit-learn's root_mean_squared_error",
    undefined=_WEIGHTLESS,
)
def rmse(*, multioutput: Multioutput = "uniform_average", sample_weight: Any = None) -> Measure:
    """The root of the mean squared error."""
    return error_measure(Errors(), "rmse", multioutput)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="Σ |prediction − truth| ÷ n",
    use="When a few outliers should not decide the score. It is least for a model that predicts the median.",
    reference="scikit-learn's mean_absolute_error",
    undefined=_WEIGHTLESS,
)
def mae(*, multioutput: Multioutput = "uniform_average", sample_weight: Any = None) -> Measure:
    """The mean absolute error."""
    return error_measure(Errors(squared=False), "mae", multioutput)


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
    force_finite: Annotated[
        bool,
        Help(
            "For a constant truth, score 1 if the prediction is exact and 0 if not, rather than NaN and −inf."
        ),
    ] = True,
    sample_weight: Any = None,
) -> Measure:
    """The coefficient of determination: the share of the truth's variance that the prediction explains."""
    return r2_measure(multioutput, force_finite)
