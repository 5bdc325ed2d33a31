"""The correlations between the truth and the prediction."""

from functools import partial
from typing import Annotated, Literal

from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.regression._moments import Covariation, concordances, correlations
from jaeda.regression._order import Paired, kendall_correlations, spearman_correlations
from jaeda.regression._outputs import Multioutput, by_output
from jaeda.regression._task import TASK

__all__ = ["concordance", "kendall", "pearson", "spearman"]

_CONSTANT = "when the truth or the prediction is constant"


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="covariance of truth and prediction ÷ the product of their standard deviations",
    use="To see if the prediction follows the truth along a line, whatever its scale and bias.",
    reference="SciPy's pearsonr",
    undefined=_CONSTANT,
)
def pearson(*, multioutput: Multioutput = "uniform_average", sample_weight: object = None) -> Measure:
    """Pearson's correlation coefficient."""
    return by_output(Covariation(), correlations, multioutput, swappable=False)


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="Pearson's correlation of the ranks, where tied values share their mean rank",
    use="When only the order matters, as for scores of similarity against people's judgements.",
    reference="SciPy's spearmanr",
    undefined=_CONSTANT,
)
def spearman(*, multioutput: Multioutput = "uniform_average") -> Measure:
    """Spearman's rank correlation."""
    return by_output(Paired(), spearman_correlations, multioutput, swappable=False)


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="(pairs in the same order − pairs in opposite order) ÷ "
    "√(pairs untied in the truth × pairs untied in the prediction)",
    use="To know how often the prediction orders two examples as the truth does.",
    reference="SciPy's kendalltau",
    undefined=_CONSTANT,
)
def kendall(
    *,
    variant: Annotated[
        Literal["b", "c"], Help("Tau-b, or Stuart's tau-c, for sides with unlike numbers of distinct values.")
    ] = "b",
    multioutput: Multioutput = "uniform_average",
) -> Measure:
    """Kendall's rank correlation, tau."""
    return by_output(Paired(), partial(kendall_correlations, variant=variant), multioutput, swappable=False)


@TASK.metric(
    bounds=(-1, 1),
    better="higher",
    formula="2 × covariance ÷ (variance of the truth + variance of the prediction + (gap of their means)²)",
    use="As pearson, but a wrong scale or a bias costs too. It is 1 only for an exact prediction.",
    reference="TorchMetrics' ConcordanceCorrCoef",
    undefined="with one example, or when both sides are the same constant",
)
def concordance(
    *,
    ddof: Annotated[
        Literal[0, 1], Help("Variances divide by n − ddof: 1 as in TorchMetrics, 0 as in Lin (1989).")
    ] = 1,
    multioutput: Multioutput = "uniform_average",
) -> Measure:
    """Lin's concordance correlation coefficient."""
    return by_output(Covariation(), partial(concordances, ddof=ddof), multioutput)
