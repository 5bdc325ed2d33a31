"""How new the recommended items are: to users at large, to this user, and beside a primitive recommender."""

import math
from typing import Annotated, Any, Literal

import numpy as np

from jaeda._kernels.recommendation import list_sums
from jaeda._kernels.retrieval import found_in_order
from jaeda.core.errors import InputError, warn
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array, sorted_distinct
from jaeda.recommendation._lists.batch import ListBatch, PerUser, mean_over_users
from jaeda.recommendation._lists.history import History
from jaeda.recommendation._lists.task import TASK
from jaeda.retrieval._lists import Lists, ranks_of
from jaeda.retrieval._options import Depth, MinGrade
from jaeda.retrieval._pairing import require_overlap
from jaeda.retrieval._queries import share

__all__ = ["familiarity", "novelty", "serendipity"]

_VARIANT = Help("Which of the definitions in the formula to use.")
_NO_LISTS = "when no user has a list"


def _self_information(batch: ListBatch, k: int | None) -> PerUser:
    popularity, top = batch.popularity("novelty"), batch.top(k)
    users = np.maximum(popularity.of(batch.recommended(), popularity.users), 1)
    sums = top.sums(list_sums, np.log2(popularity.all_users / users))
    facts = {"history_users": popularity.all_users}
    return PerUser(batch.by_unit(share(sums, top.lengths)), batch.retrieved > 0, facts)


def _known(batch: ListBatch, k: int | None, min_rating: float | None, metric: str) -> Array:
    """How many of each user's top items are in that user's history."""
    history, lists = batch.needed_history(metric), batch.lists
    if min_rating is not None and history.lists.values is None:
        raise InputError(f"min_rating needs a column 'rating' in {history.lists.name}.")
    had = history.has(lists, batch.users.needed_lists_in(history.lists)[batch.run.units], min_rating)
    counts, starts = np.append(0, np.cumsum(had)), lists.offsets[:-1]
    return batch.by_unit(counts[starts + batch.top(k).lengths] - counts[starts])


def _unseen(batch: ListBatch, k: int | None) -> PerUser:
    shown = batch.shown(k)
    return PerUser(share(shown - _known(batch, k, None, "novelty"), shown), shown > 0)


@TASK.metric(
    bounds=(0, math.inf),
    better="higher",
    formula=(
        "the mean over a list's top k of −log₂(users who had the item ÷ users in the history), in bits; an "
        "item that nobody had counts as had by one (self-information). With "
        "variant=unseen: the share of the top k that is not in this user's own history"
    ),
    use="To see whether lists go beyond the popular. Read it beside accuracy: random lists score high.",
    reference="RecTools (MeanInvUserFreq)",
    undefined=_NO_LISTS,
)
def novelty(
    *,
    k: Depth = None,
    variant: Annotated[Literal["popularity", "unseen"], _VARIANT] = "popularity",
    history: Any = None,
) -> Measure:
    """How little known the recommended items are."""
    return mean_over_users(_self_information if variant == "popularity" else _unseen, k=k)


def _familiar(batch: ListBatch, k: int | None, min_rating: float | None) -> PerUser:
    shown = batch.shown(k)
    return PerUser(share(_known(batch, k, min_rating, "familiarity"), shown), shown > 0)


@TASK.metric(
    bounds=(0, 1),
    better=None,
    formula=(
        "the share of a list's top k that is in the user's history, with a rating of at least min_rating "
        "if that is given"
    ),
    use=(
        "As an offline proxy for trust, and no more: trust itself can only be measured by asking users or "
        "in a live test. It is 0 for a recommender that filters out what users have had."
    ),
    reference="The formula itself",
    undefined=_NO_LISTS,
)
def familiarity(
    *,
    k: Depth = None,
    min_rating: Annotated[
        float | None, Help("The lowest rating in the history that shows a liking. By default any row does.")
    ] = None,
    history: Any = None,
) -> Measure:
    """The share of the list that the user already likes: an offline proxy for trust."""
    return mean_over_users(_familiar, k=k, min_rating=min_rating)


def _hits(batch: ListBatch, k: int | None, min_grade: float) -> tuple[Array, Array]:
    """The users and the truth's records of the relevant items in the top k."""
    judgements = batch.judgements
    users, records = found_in_order(judgements.offsets, judgements["rank"])
    kept = (judgements["rank"][records] <= (k or math.inf)) & (judgements["grade"][records] >= min_grade)
    return (users, records) if kept.all() else (users[kept], records[kept])


def _among_unseen(history: History, places: Array, ranks: Array, depth: Array) -> Array:
    """Ranks by popularity once the items of each one's history (at `places`) are left out; 0 for those."""
    popularity, offsets = history.popularity, history.lists.offsets
    seen = np.where(places < 0, 0, offsets[places + 1] - offsets[places])
    near = np.flatnonzero((ranks > 0) & (seen > 0) & (ranks - seen <= depth))  # The others stay as they are.
    users, user_of = np.unique(places[near], return_inverse=True)
    had, span = history.lists.take(users), len(popularity.ranks) + 1
    keys = sorted_distinct(
        np.repeat(np.arange(len(had)) * span, had.lengths()) + popularity.of(had.items, popularity.ranks)
    )
    own = user_of * span + ranks[near]
    above = np.searchsorted(keys, own)
    is_seen = keys.take(above, mode="clip") == own
    ranks[near] = np.where(is_seen, 0, ranks[near] - (above - np.searchsorted(keys, user_of * span)))
    return ranks


def _baseline_ranks(batch: ListBatch, baseline: Lists) -> Array:
    places = batch.users.needed_lists_in(baseline)
    require_overlap(batch.truth, baseline.name, baseline.ids(), places)
    own = baseline.take(places)
    if (lacking := batch.judged & (batch.retrieved > 0) & (own.lengths() == 0)).any():
        warn(
            f"Every relevant item counts as unexpected for users who have no baseline list. There are "
            f"{lacking.sum():,}, such as {batch.truth.owner(int(lacking.argmax()))}."
        )
    return ranks_of(batch.truth, own, np.arange(batch.size, dtype=np.int32))


def _unexpected(batch: ListBatch, k: int | None, min_grade: float) -> PerUser:
    (users, records), shown = _hits(batch, k, min_grade), batch.shown(k)
    facts: dict[str, str | int] = {"primitive": "baseline"}
    if (baseline := batch.further.baseline) is not None:
        ranks, depth = _baseline_ranks(batch, baseline)[records], np.array(k or math.inf)
    else:
        history = batch.needed_history("serendipity, if there is no baseline,")
        popularity, depth = batch.popularity("serendipity"), np.array(k) if k else shown[users]
        ranks = popularity.of(batch.truth.items.take(records), popularity.ranks)
        facts = {"primitive": "popular", "history_users": popularity.all_users}
        if (places := batch.users.lists_in(history.lists)) is None:
            warn(
                "serendipity is overstated: nothing tells which history is whose, so the primitive "
                "recommender cannot leave out seen items. Name the users with ids=."
            )
        else:
            ranks, facts["primitive"] = _among_unseen(history, places[users], ranks, depth), "popular_unseen"
    surprises = np.bincount(users, (ranks == 0) | (ranks > depth), batch.size)
    return PerUser(share(surprises, shown), batch.judged & (shown > 0), facts)


def _above_popularity(batch: ListBatch, k: int | None, min_grade: float) -> PerUser:
    metric = "serendipity(variant=rectools)"
    popularity, size = batch.popularity(metric), len(batch.needed_catalogue(metric).items.keys)
    batch.catalogue_places(metric)
    (users, records), shown = _hits(batch, k, min_grade), batch.shown(k)
    ranks = popularity.of(batch.truth.items.take(records), popularity.shared_ranks)
    for_anyone = np.where(ranks > 0, size + 1 - ranks, 0)
    lifts = np.maximum(size + 1 - batch.judgements["rank"][records] - for_anyone, 0) / size
    facts = {"catalogue": size, "history_users": popularity.all_users}
    return PerUser(share(np.bincount(users, lifts, batch.size), shown), shown > 0, facts)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula=(
        "the share of a list's top k that is relevant and not in the top k of a primitive recommender: the "
        "baseline's list for that user, or else the items that most users had and this one has not (some "
        "divide by the unexpected items alone). With variant=rectools: the mean over the top k of relevant × "
        "max(popularity rank − rank, 0) ÷ catalogue size"
    ),
    use="To see how many hits an obvious recommender would not have had.",
    reference="The formula itself; RecTools (Serendipity) for its variant",
    undefined="when no user has both a list and a truth",
)
def serendipity(
    *,
    k: Depth = None,
    variant: Annotated[Literal["primitive", "rectools"], _VARIANT] = "primitive",
    min_grade: MinGrade = 1,
    history: Any = None,
    baseline: Any = None,
    items: Any = None,
) -> Measure:
    """The share of the list that is both relevant and unexpected."""
    return mean_over_users(
        _unexpected if variant == "primitive" else _above_popularity, k=k, min_grade=min_grade
    )
