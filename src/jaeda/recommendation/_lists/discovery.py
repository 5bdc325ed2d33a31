"""How new the recommended items are: to users at large, to this user, and beside a primitive recommender."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from jaeda._kernels.recommendation import list_sums
from jaeda._kernels.retrieval import found_in_order, rank_order
from jaeda.core.errors import InputError, warn
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array
from jaeda.recommendation._lists.batch import ListBatch, PerUser, mean_over_users
from jaeda.recommendation._lists.task import TASK
from jaeda.retrieval._ids import places_in
from jaeda.retrieval._lists import Lists, ranks_of, repeats_in, without
from jaeda.retrieval._metrics import Depth, MinGrade
from jaeda.retrieval._pairing import by_unit, require_overlap, units_of
from jaeda.retrieval._ranking import share

__all__ = ["familiarity", "novelty", "serendipity"]

_VARIANT = Help("Which of the definitions in the formula to use.")
_NO_LISTS = "when no user has a list"


def _shown(batch: ListBatch, k: int | None) -> Array:
    return batch.retrieved if k is None else np.minimum(batch.retrieved, k)


def _users_of(side: Lists, batch: ListBatch) -> Array:
    """The user of each of the side's lists, or -1."""
    if (
        batch.ids is None
        and side.owners is not None
        and np.array_equal(side.owners.tolist(), range(batch.size))
    ):
        side = replace(side, owners=None)
    return units_of(side, batch.truth)


def _self_information(batch: ListBatch, k: int | None) -> PerUser:
    popularity, top = batch.popularity("novelty"), batch.top(k)
    users = np.maximum(popularity.of(batch.recommended().keys, popularity.users), 1)
    sums = top.sums(list_sums, np.log2(popularity.all_users / users)[:, np.newaxis])
    facts = {"history_users": popularity.all_users}
    return PerUser(batch.by_user(share(sums, top.lengths)), batch.retrieved > 0, facts)


def _known(batch: ListBatch, k: int | None, min_rating: float | None, metric: str) -> Array:
    """How many of each user's top items are in that user's history."""
    history = batch.needed_history(metric)
    if min_rating is not None:
        if history.values is None:
            raise InputError(f"min_rating needs a column 'rating' in {history.name}.")
        history = history.where(history.values >= min_rating)
    history = without(history, repeats_in(history)[1])
    users = _users_of(history, batch)
    if users.max() < 0:
        warn(
            f"None of the users is in the history. Check that the ids agree: it has {history.owner(0)}, and "
            f"{batch.truth.name} has {batch.truth.owner(0)}."
        )
    histories = by_unit(np.arange(1, len(history) + 1, dtype=np.int32), users, batch.size) - 1
    ranks = ranks_of(history, batch.lists, histories[batch.units], by_key=True)
    owners, records = found_in_order(history.offsets, ranks)
    return np.bincount(users[owners], ranks[records] <= (k or math.inf), batch.size)


def _unseen(batch: ListBatch, k: int | None) -> PerUser:
    shown = _shown(batch, k)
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
    shown = _shown(batch, k)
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


def _most_popular(batch: ListBatch, depth: int) -> Array:
    popularity = batch.popularity("serendipity, if there is no baseline,")
    near = popularity.users >= np.sort(popularity.users)[-depth:][0]
    keys, users = popularity.keys[near], popularity.users[near].astype(np.float64)
    order = rank_order(np.array([0, len(keys)]), keys, batch.lists.items.text, users)
    return np.asarray(keys[order] if len(order) else keys)[:depth]


def _baseline_ranks(batch: ListBatch, baseline: Lists) -> Array:
    users = _users_of(baseline, batch)
    require_overlap(batch.truth, baseline.name, baseline.ids(), users)
    lacking = batch.judged & (batch.retrieved > 0) & (by_unit(baseline.lengths(), users, batch.size) == 0)
    if lacking.any():
        warn(
            f"Every relevant item counts as unexpected for users who have no baseline list. There are "
            f"{lacking.sum():,}, such as {batch.truth.owner(int(lacking.argmax()))}."
        )
    return ranks_of(batch.truth, baseline, users, by_key=True)


def _unexpected(batch: ListBatch, k: int | None, min_grade: float) -> PerUser:
    (users, records), shown = _hits(batch, k, min_grade), _shown(batch, k)
    facts: dict[str, Any]
    depth: float | Array
    if batch.baseline is None:
        popular = _most_popular(batch, k or int(shown.max()) or 1)
        ranks, depth = places_in(popular, batch.truth.items.keys[records]) + 1, k or shown[users]
        facts = {"primitive": "popular", "history_users": batch.popularity("serendipity").all_users}
    else:
        ranks, depth = _baseline_ranks(batch, batch.baseline)[records], k or math.inf
        facts = {"primitive": "baseline"}
    surprises = np.bincount(users, (ranks == 0) | (ranks > depth), batch.size)
    return PerUser(share(surprises, shown), batch.judged & (shown > 0), facts)


def _above_popularity(batch: ListBatch, k: int | None, min_grade: float) -> PerUser:
    metric = "serendipity(variant=rectools)"
    popularity, size = batch.popularity(metric), len(batch.needed_catalogue(metric).items.keys)
    batch.catalogue_places(metric)
    (users, records), shown = _hits(batch, k, min_grade), _shown(batch, k)
    dense_ranks = np.unique(-popularity.rows, return_inverse=True)[1] + 1
    for_anyone = popularity.of(batch.truth.items.keys[records], size + 1 - dense_ranks)
    lifts = np.maximum(size + 1 - batch.judgements["rank"][records] - for_anyone, 0) / size
    facts = {"catalogue": size, "history_users": popularity.all_users}
    return PerUser(share(np.bincount(users, lifts, batch.size), shown), shown > 0, facts)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula=(
        "the share of a list's top k that is relevant and not in the top k of a primitive recommender: the "
        "baseline's list for that user, or else the items that most users had (some divide by the unexpected "
        "items alone). With variant=rectools: the mean over the top k of relevant × max(popularity rank − "
        "rank, 0) ÷ catalogue size"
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
