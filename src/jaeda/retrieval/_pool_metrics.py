"""Metrics for judgements that leave results unjudged."""

import numpy as np

from jaeda.core.measure import Measure
from jaeda.core.rows import Array
from jaeda.retrieval._options import Depth, MinGrade, Missing, Variant, ranking_metric
from jaeda.retrieval._queries import Queries, share
from jaeda.retrieval._ranking import mean_of

__all__ = ["bpref", "infap", "judged"]

_SMOOTHING = 1e-5


def _bpref(queries: Queries, min_grade: float) -> Array:
    found, relevant = queries.hits(None, 0), queries.relevant(min_grade)
    is_relevant = found.grades >= min_grade
    outranked = np.minimum(found.running_count(~is_relevant), relevant[found.queries])
    most = np.minimum(relevant, queries.relevant(0) - relevant)[found.queries]
    return share(queries.total(found, is_relevant * (1 - share(outranked, most))), relevant)


@ranking_metric(
    better="higher",
    formula=(
        "Σ over relevant results of 1 − min(n, R) ÷ min(N, R), ÷ R. R are relevant, N are judged not to "
        "be, and n of those rank above the result. A negative grade counts as unjudged"
    ),
    use="When the judgements are incomplete: unjudged results neither help nor harm.",
    reference="trec_eval (bpref)",
)
def bpref(*, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """Binary preference: how seldom what is judged not relevant outranks what is."""
    return mean_of("bpref", _bpref, missing, min_grade=min_grade)


def _inferred_average_precision(queries: Queries, min_grade: float) -> Array:
    pooled = queries.found
    is_relevant, is_judged = pooled.grades >= min_grade, pooled.grades >= 0
    relevant_above, judged_above = (pooled.running_count(each) - each for each in (is_relevant, is_judged))
    inferred = (pooled.running_count() - 1) * (relevant_above + _SMOOTHING) / (judged_above + 2 * _SMOOTHING)
    precisions = queries.total(pooled, is_relevant * (1 + inferred) / pooled.ranks)
    return share(precisions, queries.relevant(min_grade))


@ranking_metric(
    better="higher",
    formula=(
        "Σ over relevant results of (1 + p × (r + ε) ÷ (j + 2ε)) ÷ rank, ÷ all relevant. Of the results "
        "above, p are in the pool, j are judged and r are relevant; ε = 0.00001. A negative grade marks a "
        "document that is in the pool but not judged"
    ),
    use="In place of map, when only a random sample of the pool was judged.",
    reference="trec_eval (infAP)",
)
def infap(*, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """Inferred average precision: what map would be if the whole pool were judged."""
    return mean_of("infap", _inferred_average_precision, missing, min_grade=min_grade)


def _judged(queries: Queries, k: int | None, variant: str) -> Array:
    shown = queries.shown(k)
    if variant == "ir_measures":
        return share(queries.total(queries.lower_id_first.found.within(k)), shown)
    unjudged = share(shown - queries.total(queries.hits(k, 0)), np.maximum(shown, k or 0))
    return np.where(shown > 0, 1 - unjudged, 0)


@ranking_metric(
    better="higher",
    formula=(
        "results in the top k that have a grade ÷ results in the top k; of equal scores, the lower id comes "
        "first. With variant=trec_eval: 1 − results in the top k with no grade or a negative one ÷ k, and "
        "the higher id comes first"
    ),
    use="To see whether the judgements cover a run. Where it is low, the other metrics understate the run.",
    reference="ir_measures (Judged); trec_eval (1 − unj) for its variant",
)
def judged(
    *,
    k: Depth = None,
    variant: Variant = "ir_measures",
    missing: Missing = "zero",
) -> Measure:
    """The share of the results that are judged."""
    return mean_of("judged", _judged, missing, k=k, variant=variant)
