"""Pairs each list with its judgements, and says what did not pair."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaeda.core.arrays import require_same_length
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.metric import ConfiguredMetric
from jaeda.core.rows import Array, Coded, Ragged, take
from jaeda.retrieval._ids import places_in
from jaeda.retrieval._lists import Lists, Matched, ranks_of


def units_of(lists: Lists, truth: Lists) -> Array:
    """Each list's place in the truth, or -1. Lists without ids follow the order of the truth."""
    owner, owners, _ = truth.nouns
    if lists.owners is not None:
        if truth.owners is None:
            raise InputError(
                f"There are {owner} ids in {lists.name} but none in {truth.name}. Give both as tables or "
                "dicts."
            )
        return places_in(truth.owners, lists.owners)
    require_same_length(len(truth), len(lists), f"{truth.name}, in {owners},", lists.name)
    if truth.place is not None:
        ids = truth.ids()
        keys = ids.in_order().codes if isinstance(ids, Coded) else ids
        if (keys[1:] < keys[:-1]).any():
            warn(
                f"The rows of {lists.name} are taken to follow the {owners} as they first appear in "
                f"{truth.name}, which is not in the order of their ids. To be sure, pass dict(zip({owners}, "
                "rows))."
            )
    return np.arange(len(lists), dtype=np.int32)


def matched(truth: Lists, lists: Lists, units: Array, *, by_key: bool = False) -> Matched:
    example = lists.items.name(0) if len(lists.items.keys) else ""
    return Matched(lists.ids(), units, lists.lengths(), ranks_of(truth, lists, units, by_key=by_key), example)


def by_unit(values: Array, units: Array, size: int) -> Array:
    """From a value for each list to one for each unit, which is 0 if it has no list."""
    if len(units) == size and units.min(initial=0) == 0 and (units[1:] > units[:-1]).all():
        return values
    spread = np.zeros(size + 1, values.dtype)
    spread[units] = values  # Lists without a unit land in the spare last place.
    return spread[:size]


def ranked_fields(truth: Lists, run: Matched) -> dict[str, Any]:
    """The fields of a `RankedBatch`."""
    ungraded = np.broadcast_to(1.0, run.ranks.shape)
    grades = ungraded if truth.values is None else truth.values.astype(np.float64)
    return {
        "size": len(truth),
        "ids": truth.owners,
        "judgements": Ragged(truth.offsets, {"rank": run.ranks, "grade": grades}),
        "retrieved": by_unit(run.lengths, run.units, len(truth)),
        "judged": truth.offsets[1:] > truth.offsets[:-1],
    }


def require_overlap(truth: Lists, name: str, owners: "Array | Coded", units: Array) -> None:
    if len(truth) and len(units) and units.max() < 0:
        raise InputError(
            f"No {truth.nouns.owner} is in both {truth.name}, which has {_some(truth.ids())}, and {name}, "
            f"which has {_some(owners)}."
        )


def warn_of_swap(truth: Lists, lists: Lists) -> None:
    """Dicts and JSON have one form for both sides, so only their numbers can tell."""
    grades, scores = truth.values, lists.values
    if grades is None or scores is None or lists.are_ranks or not 0 < len(scores) <= len(grades):
        return
    if (grades != np.floor(grades)).any() and (scores == np.floor(scores)).all():
        warn(
            f"The grades in {truth.name} have fractions and the scores in {lists.name} have none, so they "
            "may be swapped. The truth comes first."
        )


def _some(ids: "Array | Coded", chosen: "Array | None" = None) -> str:
    places = np.arange(len(ids)) if chosen is None else np.flatnonzero(chosen)
    more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
    return listing(take(ids, places[:3]).tolist()) + more


def warn_of_gaps(
    truth: Lists, run: Matched, fields: Mapping[str, Any], metrics: Sequence[ConfiguredMetric]
) -> None:
    """`metrics` are the ranking metrics, or none if the usual ones are still to be chosen."""
    _, owners, item = truth.nouns
    judged, ids = fields["judged"], truth.ids()
    unanswered = judged & (fields["retrieved"] == 0)
    if unanswered.any() and (not metrics or any(m.options["missing"] == "zero" for m in metrics)):
        warn(
            f"Judged {owners} with no results score 0 (missing=skip leaves them out). There are "
            f"{unanswered.sum():,} of {judged.sum():,}: {_some(ids, unanswered)}."
        )
    for names, unjudged in ((run.owners, run.units < 0), (ids, ~judged)):
        if unjudged.any():
            warn(f"The ranking metrics leave out {owners} that have no judgements: {_some(names, unjudged)}.")
    if run.first_item and len(run.ranks) and not run.ranks.any():
        warn(
            f"No {item} in any list is in its {truth.nouns.owner}'s truth. Check that the ids agree: the "
            f"truth has {truth.items.name(0)}, and the lists have {run.first_item}."
        )
    if len(run.ranks):
        highest = 1 if truth.values is None else truth.values.max()
        bars = [m.options["min_grade"] for m in metrics if "min_grade" in m.options] if metrics else [1]
        if highest > 0 and (unreached := [bar for bar in bars if bar > highest]):
            warn(
                f"Nothing counts as relevant: the highest grade is {highest:g}, and min_grade is "
                f"{min(unreached):g}."
            )


def unit_columns(truth: Lists, lists: Lists, units: Array, in_truth: int) -> dict[str, Any]:
    """The further columns of either table. The truth's own cover only its first `in_truth` units."""
    columns = dict(truth.columns)
    for name in {*truth.columns, *lists.columns}:
        if name in columns and in_truth == len(truth):
            continue
        labels = (
            dict(zip(units.tolist(), lists.columns[name].tolist(), strict=True))
            if name in lists.columns
            else {}
        )
        labels.update(enumerate(columns[name].tolist() if name in columns else ()))
        filled = [labels.get(unit, "(unknown)") for unit in range(len(truth))]
        columns[name] = filled if len(set(map(type, filled))) == 1 else list(map(str, filled))
    return columns
