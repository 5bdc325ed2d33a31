"""Coverage: how much of the catalogue is recommended, how evenly, and to how many users."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure, Scorer
from jaeda.core.options import Help
from jaeda.core.rows import Array, Rows
from jaeda.recommendation._lists.batch import ListBatch, PerUser, mean_over_users
from jaeda.recommendation._lists.shown import Shown, exposures
from jaeda.recommendation._lists.task import TASK
from jaeda.retrieval._options import Depth

__all__ = ["coverage", "entropy", "gini", "user_coverage"]

_BIASED = "a resample has fewer distinct users, and so shows fewer distinct items than the sample does"


def _of_exposure(k: int | None, finish: Callable[[Array, int], float], sized: str | None = None) -> Measure:
    """`finish` gets the counts above 0, ascending, and the catalogue's size, which `sized` needs."""

    def prepare(rows: Rows) -> Scorer:
        size = rows.facts["catalogue"]
        if sized and size is None:
            raise InputError(f"{sized} needs the catalogue: give items (--items FILE).")

        def score(weights: "Array | None") -> float:
            counts = exposures(rows, weights)
            return finish(np.sort(counts[counts > 0]), size)

        return score

    return Measure(Shown(k), prepare, facts=(lambda rows: rows.facts) if sized else None)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula=(
        "distinct items in the top k of any list ÷ items in the catalogue. Some tools give the count, "
        "which is also called aggregate diversity"
    ),
    use="To see how much of the catalogue is ever shown. It grows with the users, so compare like sets.",
    reference="RecTools (CatalogCoverage, normalize=True)",
    no_interval=_BIASED,
)
def coverage(*, k: Depth = None, items: Any = None) -> Measure:
    """The share of the catalogue that is recommended to anyone."""
    return _of_exposure(k, lambda counts, size: len(counts) / size, "coverage")


def _has_full_list(batch: ListBatch, k: int | None) -> PerUser:
    return PerUser(batch.retrieved >= (k or 1), np.ones(batch.size, bool))


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula=(
        "users with at least k items ÷ users in the truth or with a list; without k, one item is enough "
        "(user space coverage)"
    ),
    use="To see whom the recommender cannot serve, such as new users.",
    reference="The formula itself",
)
def user_coverage(*, k: Depth = None) -> Measure:
    """The share of the users who get a full list."""
    return mean_over_users(_has_full_list, yes_or_no=True, k=k)


@TASK.metric(
    bounds=(0, 1),
    better="lower",
    formula=(
        "Σ (2j − n − 1) × p(j) ÷ n, where p(j) is the share of the recommendations that go to the j-th least "
        "shown of the catalogue's n items. With corrected=true the divisor is n − 1, so that a single item "
        "scores 1. Some papers report 1 − Gini, or leave out items never shown"
    ),
    use="To see whether a few items get most of the exposure.",
    reference="EOSC Recommender Metrics (Diversity Gini Index) gives the formula of corrected=true",
    undefined="when nothing is recommended",
    no_interval=_BIASED,
)
def gini(
    *,
    k: Depth = None,
    corrected: Annotated[bool, Help("Divide by n − 1, so that the largest possible value is 1.")] = False,
    items: Any = None,
) -> Measure:
    """How unequally the catalogue's items are recommended: 0 if all alike."""

    def finish(counts: Array, size: int) -> float:
        places = np.arange(size - len(counts), size) + 1
        spread = np.sum((2 * places - size - 1) * counts)
        return float(np.maximum(spread / (counts.sum() * max(size - corrected, 1)), 0))

    return _of_exposure(k, finish, "gini")


@TASK.metric(
    bounds=(0, math.inf),
    better="higher",
    formula=(
        "−Σ p × log₂ p, where p is an item's share of all the recommendations. "
        "Some tools use natural logarithms, or divide by the number of items"
    ),
    use="To see how widely exposure is spread: 2^entropy is the number of items that are in effect in play.",
    reference="Recommenders (distributional_coverage)",
    undefined="when nothing is recommended",
    no_interval=_BIASED,
)
def entropy(*, k: Depth = None) -> Measure:
    """The entropy of exposure, in bits."""

    def finish(counts: Array, _: int) -> float:
        return float(np.sum(counts * np.log2(counts.sum() / counts)) / counts.sum())

    return _of_exposure(k, finish)
