"""Matches the texts of two sides, by id or by position."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.rows import Array, Coded
from jaeda.text._sides import Side

_KEY_LIKE = re.compile(r"(id|idx|index|key|path|file|name)$", re.IGNORECASE)


def without_repeats(side: Side) -> Side:
    if side.ids is None or len(set(map(str, side.ids))) == len(side.ids):
        return side
    first: dict[str, int] = {}
    repeated = []
    for index, name in enumerate(side.ids):
        earlier = first.setdefault(str(name), index)
        if earlier == index:
            continue
        if side.texts[earlier] != side.texts[index]:
            raise InputError(
                f"The id {quoted(name)} is repeated with different text in {side.name}: "
                f"{side.place(earlier)} and {side.place(index)}."
            )
        repeated.append(name)
    names = listing(dict.fromkeys(repeated), 3)
    warn(f"Repeated ids with identical text count once; {len(repeated):,} dropped from {side.name}: {names}.")
    return side.taken(list(first.values()))


def in_order_of(truth: Side, other: Side) -> Side:
    other = without_repeats(other)
    if truth.ids is None or other.ids is None:
        if len(truth.texts) != len(other.texts):
            raise _unequal(truth, other)
        if truth.ids is not None or other.ids is not None:
            warn(
                f"Only {(other if truth.ids is None else truth).name} has ids, so texts are paired in order."
            )
        _refuse_other_order(truth, other)
        return other
    if truth.ids == other.ids:
        return other
    index = {str(name): position for position, name in enumerate(other.ids)}
    wanted = dict.fromkeys(map(str, truth.ids))
    faults = [
        f"missing from {side.name}: {listing(absent)}"
        for side, absent in (
            (other, [name for name in truth.ids if str(name) not in index]),
            (truth, [name for name in other.ids if str(name) not in wanted]),
        )
        if absent
    ]
    if faults:
        raise InputError(f"The ids differ. Those {'; those '.join(faults)}.")
    return other.taken([index[name] for name in wanted])


def _refuse_other_order(truth: Side, other: Side) -> None:
    """Records whose ids go by another name, such as doc_id, would be paired wrongly by position."""
    if not truth.records or not other.records:
        return
    for key in truth.records[0]:
        if key in other.records[0] and _KEY_LIKE.search(str(key)):
            ours, theirs = (
                [str(record.get(key)) for record in records] for records in (truth.records, other.records)
            )
            if ours != theirs and len(set(ours)) == len(ours) and set(ours) == set(theirs):
                raise InputError(
                    f"{truth.name} and {other.name} have the same values of {quoted(key)} in another order. "
                    f"Pair them with --id {key} (id_column in Python)."
                )


def swapped(evidence: str) -> InputError:
    return InputError(f"The two sides seem swapped: {evidence}. The truth comes first.")


def _unequal(truth: Side, other: Side) -> InputError:
    sizes = [f"{s.name} has {len(s.texts)}{'' if s.lines is None else ' lines'}" for s in (truth, other)]
    longer = max(truth, other, key=lambda side: len(side.texts))
    hint = ""
    if (
        longer.lines
        and not longer.records
        and "" in (stripped := [str(text).strip() for text in longer.texts])
    ):
        hint = f" An empty line, such as {longer.place(stripped.index(''))} of {longer.name}, counts too."
    elif truth.texts and all(isinstance(g, list | tuple) and len(g) == len(other.texts) for g in truth.texts):
        hint = " If the truth is a list of reference streams, pass list(zip(*streams))."
    return InputError(f"The lengths differ: {sizes[0]} and {sizes[1]}.{hint}")


def as_ids(ids: Sequence[Any]) -> "Array | Coded":
    if all(type(name) is int and abs(name) < 2**63 for name in ids):
        return np.array(ids, np.int64)
    return Coded(np.arange(len(ids), dtype=np.int32), [str(name) for name in ids])


def columns_of(names: Sequence[str], truth: Side, pred: Side) -> Mapping[str, Any]:
    sides = [side for side in (truth, pred) if side.records]
    if not sides:
        return {}
    return {name: next((side for side in sides if side.has(name)), sides[0]).column(name) for name in names}
