"""Metrics that model a reader who goes down the list, and may stop at each result."""

from typing import Annotated

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array
from jaeda.retrieval._options import Depth, MinGrade, Missing, Variant, ranking_metric
from jaeda.retrieval._queries import Queries
from jaeda.retrieval._ranking import mean_of

__all__ = ["err", "rbp"]


def _expected_reciprocal_rank(queries: Queries, k: int | None, max_grade: float) -> Array:
    if (highest := queries.grades.max(initial=0)) > max_grade:
        raise InputError(
            f"The grade {highest:g} is above max_grade, {max_grade:g}. Give the top of the scale, as in "
            f"err(max_grade={highest:g})."
        )
    found = queries.found.where(queries.found.grades > 0).within(k)
    stops = (2.0**found.grades - 1) / 2.0**max_grade
    reached = found.running_product(1 - stops) / (1 - stops)
    return queries.total(found, reached * stops / found.ranks)


@ranking_metric(
    better="higher",
    formula=(
        "Σ over the top k of R ÷ rank × the product of 1 − R over the results above, where R = "
        "(2^grade − 1) ÷ 2^max_grade"
    ),
    use="When judgements have grades, and a reader stops at the first result that satisfies.",
    reference="gdeval.pl of the TREC Web track, through ir_measures (ERR)",
)
def err(
    *,
    k: Depth = None,
    max_grade: Annotated[int | float, Help("The top of the scale of grades.", above=0, at_most=50)] = 4,
    missing: Missing = "zero",
) -> Measure:
    """Expected reciprocal rank: 1 ÷ the rank at which a reader is satisfied, on average."""
    return mean_of("err", _expected_reciprocal_rank, missing, k=k, max_grade=max_grade)


def _rank_biased_precision(
    queries: Queries, k: int | None, p: float, variant: str, min_grade: float
) -> Array:
    hits = (queries.lower_id_first if variant == "ir_measures" else queries).hits(k, min_grade)
    weights = (1 - p) * p ** (hits.ranks - 1.0)
    if variant == "ir_measures":
        return queries.total(hits, weights)
    best = queries.highest(np.repeat(np.arange(len(queries.judged)), queries.judged), queries.grades)
    return np.asarray(queries.total(hits, weights * hits.grades) / np.maximum(best, 1))


@ranking_metric(
    better="higher",
    formula=(
        "(1 − p) × Σ p^(rank − 1) over the relevant results in the top k; of equal scores, the lower id "
        "comes first. With variant=trec_eval, each counts by its grade ÷ the query's highest, and the "
        "higher id comes first"
    ),
    use="When a reader goes on to each next result with the same chance. It needs no count of all relevant.",
    reference="ir_measures (RBP); trec_eval's rbp is rbp(p=0.9,variant=trec_eval)",
)
def rbp(
    *,
    k: Depth = None,
    p: Annotated[float, Help("The chance of going on to the next result.", at_least=0, at_most=1)] = 0.8,
    variant: Variant = "ir_measures",
    min_grade: MinGrade = 1,
    missing: Missing = "zero",
) -> Measure:
    """Rank-biased precision: the share of what a reader sees that is relevant."""
    if p == 1:
        raise InputError("p must be below 1, or the reader never stops.")
    return mean_of("rbp", _rank_biased_precision, missing, k=k, p=p, variant=variant, min_grade=min_grade)
