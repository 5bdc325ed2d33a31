"""The ranking metrics, as trec_eval -c has them."""

from functools import partial
from typing import Annotated, Literal

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array
from jaeda.retrieval._ranking import Found, Queries, mean_of, share
from jaeda.retrieval._task import TASK

__all__ = ["bpref", "f1", "fall_out", "hit_rate", "map", "mrr", "ndcg", "precision", "r_precision", "recall"]

Depth = Annotated[
    int | None, Help("How far down each list to look. By default, to its end.", at_least=1, at_most=10**9)
]
MinGrade = Annotated[int | float, Help("The lowest grade that counts as relevant.", at_least=0)]
Missing = Annotated[
    Literal["zero", "skip"], Help("Whether a judged query or user with no results scores 0 or is left out.")
]

_LARGEST_EXPONENT = 900
_metric = partial(TASK.metric, bounds=(0, 1), undefined="when nothing that is judged has results")


def _precision(queries: Queries, k: int | None, min_grade: float) -> Array:
    hits = queries.total(queries.hits(k, min_grade))
    return hits / k if k else share(hits, queries.retrieved)


@_metric(
    better="higher",
    formula="relevant in the top k ÷ k, even if the list is shorter; without k, ÷ the length of the list",
    use="When people look at a page of k results, and each wasted place costs the same.",
    reference="trec_eval (P, set_P)",
)
def precision(*, k: Depth = None, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """The share of the results that are relevant."""
    return mean_of("precision", _precision, missing, k=k, min_grade=min_grade)


def _recall(queries: Queries, k: int | None, min_grade: float) -> Array:
    return share(queries.total(queries.hits(k, min_grade)), queries.relevant(min_grade))


@_metric(
    better="higher",
    formula="relevant in the top k ÷ all relevant",
    use="For a first stage, whose misses a later stage cannot make good.",
    reference="trec_eval (recall, set_recall)",
)
def recall(*, k: Depth = None, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """The share of all that is relevant that the results include."""
    return mean_of("recall", _recall, missing, k=k, min_grade=min_grade)


def _f1(queries: Queries, k: int | None, min_grade: float) -> Array:
    hits = queries.total(queries.hits(k, min_grade))
    return share(2 * hits, queries.relevant(min_grade) + (k or queries.retrieved))


@_metric(
    better="higher",
    formula="2 × precision × recall ÷ (precision + recall) for each list, then the mean",
    use="When the results are a set, and both stray and missed ones matter.",
    reference="trec_eval (set_F)",
)
def f1(*, k: Depth = None, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """The harmonic mean of each list's precision and recall."""
    return mean_of("f1", _f1, missing, k=k, min_grade=min_grade)


def _fall_out(queries: Queries, k: int | None, min_grade: float, collection_size: int | None) -> Array:
    size = collection_size or queries.catalogue_size
    if size is None:
        raise InputError("fall_out needs the size of the collection: write fall_out(collection_size=N).")
    relevant = queries.relevant(min_grade)
    seen = int((queries.retrieved + relevant - queries.total(queries.hits(None, min_grade))).max())
    if seen > size:
        raise InputError(
            f"The collection is said to have {size:,} in all, but {seen:,} are retrieved or relevant for one "
            "list alone. Check collection_size."
        )
    shown = queries.retrieved if k is None else np.minimum(queries.retrieved, k)
    return share(shown - queries.total(queries.hits(k, min_grade)), size - relevant)


@_metric(
    better="lower",
    formula="not relevant in the top k ÷ (collection size − all relevant); the unjudged are not relevant",
    use="When the cost is in how much of the irrelevant collection gets through, as in filtering.",
    reference="The formula itself",
)
def fall_out(
    *,
    k: Depth = None,
    collection_size: Annotated[
        int | None, Help("How many documents or items there are in all.", at_least=1, at_most=10**18)
    ] = None,
    min_grade: MinGrade = 1,
    missing: Missing = "zero",
) -> Measure:
    """The share of all that is not relevant that the results include."""
    return mean_of("fall_out", _fall_out, missing, k=k, min_grade=min_grade, collection_size=collection_size)


def _reciprocal_rank(queries: Queries, k: int | None, min_grade: float) -> Array:
    hits = queries.hits(k, min_grade)
    return queries.total(hits, (np.diff(hits.queries, prepend=-1) != 0) / hits.ranks)


@_metric(
    better="higher",
    formula="1 ÷ the rank of the first relevant result, or 0 if the top k have none",
    use="When one good result is enough, as in question answering.",
    reference="trec_eval (recip_rank)",
)
def mrr(*, k: Depth = None, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """Mean reciprocal rank: how early the first relevant result comes."""
    return mean_of("mrr", _reciprocal_rank, missing, k=k, min_grade=min_grade)


def _discounted(queries: Queries, found: Found, gain: str) -> Array:
    gains = np.maximum(found.grades, 0)
    if gain == "exponential":
        if gains.max(initial=0) > _LARGEST_EXPONENT:
            raise InputError(
                f"The grade {gains.max():g} is too large for gain=exponential, which is 2^grade − 1."
            )
        gains = np.expm1(gains * np.log(2))
    return queries.total(found, gains / np.log2(found.ranks + 1))


def _ndcg(queries: Queries, k: int | None, gain: str) -> Array:
    found = queries.found.within(k)
    if (
        queries.only_grade is not None and queries.only_grade > 0
    ):  # The gain cancels, and nothing needs a sort.
        discounts = np.append(
            0, 1 / np.log2(np.arange(max(queries.judged.max(), found.ranks.max(initial=0))) + 2)
        )
        ideals = np.cumsum(discounts[: None if k is None else k + 1])
        ideals[0] = 1
        gained, ideal = (
            queries.total(found, discounts.take(found.ranks)),
            ideals.take(queries.judged, mode="clip"),
        )
    else:
        gained, ideal = (
            _discounted(queries, found, gain),
            _discounted(queries, queries.ideal().within(k), gain),
        )
        ideal = np.where(ideal > 0, ideal, 1)
    return np.asarray(gained / ideal)


@_metric(
    better="higher",
    formula=(
        "Σ gain ÷ log₂(rank + 1) over the top k, ÷ the same for the best order of all that is judged. The "
        "gain is the grade, or with gain=exponential 2^grade − 1; a negative grade gains nothing"
    ),
    use="The usual choice when judgements have grades, and the top of the list matters most.",
    reference="trec_eval (ndcg, ndcg_cut)",
)
def ndcg(
    *,
    k: Depth = None,
    gain: Annotated[Literal["linear", "exponential"], Help("How a grade becomes a gain.")] = "linear",
    missing: Missing = "zero",
) -> Measure:
    """Normalised discounted cumulative gain: how near the order is to the best one."""
    return mean_of("ndcg", _ndcg, missing, k=k, gain=gain)


def _average_precision(queries: Queries, k: int | None, min_grade: float, denominator: str) -> Array:
    hits, relevant = queries.hits(k, min_grade), queries.relevant(min_grade)
    precisions = queries.total(hits, hits.running_count() / hits.ranks)
    return share(precisions, np.minimum(relevant, k) if k and denominator == "k" else relevant)


@_metric(
    better="higher",
    formula=(
        "Σ precision at each relevant result in the top k ÷ all relevant; with denominator=k, ÷ the smaller "
        "of that and k, so that a perfect short list scores 1"
    ),
    use="When judgements are yes or no, and every relevant result should come early.",
    reference="trec_eval (map, map_cut)",
)
def map(
    *,
    k: Depth = None,
    denominator: Annotated[
        Literal["relevant", "k"], Help("Divide by all that is relevant, or by at most k.")
    ] = "relevant",
    min_grade: MinGrade = 1,
    missing: Missing = "zero",
) -> Measure:
    """Mean average precision."""
    if denominator == "k" and k is None:
        raise InputError("denominator=k needs a k: write, for example, map@10(denominator=k).")
    return mean_of("map", _average_precision, missing, k=k, min_grade=min_grade, denominator=denominator)


def _hit(queries: Queries, k: int | None, min_grade: float) -> Array:
    return queries.total(queries.hits(k, min_grade)) > 0


@_metric(
    better="higher",
    formula="1 if the top k have a relevant result, else 0",
    use="When any one relevant result makes the list a success.",
    reference="trec_eval (success)",
)
def hit_rate(*, k: Depth = None, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """The share of the lists that have a relevant result."""
    return mean_of("hit_rate", _hit, missing, yes_or_no=True, k=k, min_grade=min_grade)


def _r_precision(queries: Queries, min_grade: float) -> Array:
    hits, relevant = queries.hits(None, min_grade), queries.relevant(min_grade)
    return share(queries.total(hits, hits.ranks <= relevant[hits.queries]), relevant)


@_metric(
    better="higher",
    formula="relevant in the top R ÷ R, where R is the number of relevant",
    use="In place of precision@k, when the number of relevant results varies widely.",
    reference="trec_eval (Rprec)",
)
def r_precision(*, min_grade: MinGrade = 1, missing: Missing = "zero") -> Measure:
    """Precision at the depth at which a perfect list would end."""
    return mean_of("r_precision", _r_precision, missing, min_grade=min_grade)


def _bpref(queries: Queries, min_grade: float) -> Array:
    found, relevant = queries.hits(None, 0), queries.relevant(min_grade)
    is_relevant = found.grades >= min_grade
    outranked = np.minimum(found.running_count(~is_relevant), relevant[found.queries])
    most = np.minimum(relevant, queries.relevant(0) - relevant)[found.queries]
    return share(queries.total(found, is_relevant * (1 - share(outranked, most))), relevant)


@_metric(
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
