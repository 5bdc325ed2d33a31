"""The truth and the prediction once they are read, and the pairing of their units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from jaeda.core.arrays import Place, as_objects, at_index
from jaeda.core.errors import InputError, warn
from jaeda.core.ids import Ids, align, distinct_rows, some_ids
from jaeda.core.plain import plain
from jaeda.core.reading import BY_ID, BY_POSITION, Reading, SideReading
from jaeda.core.rows import Array, Column, take

Policy = Literal["refuse", "warn", "allow"]


@dataclass(frozen=True, eq=False)
class Side:
    """A row for each unit. Python objects, such as texts or paths, go in an array from `as_objects`."""

    reading: SideReading
    size: int
    values: Mapping[str, Column] = field(default_factory=dict)
    """By their role. Rows with one id must agree in all of these."""

    ids: "Ids | None" = None
    """From `canonical`."""

    place: Place = at_index

    @property
    def name(self) -> str:
        return self.reading.source

    def take(self, rows: Array) -> "Side":
        values = {role: take(column, rows) for role, column in self.values.items()}
        ids = None if self.ids is None else take(self.ids, rows)
        return Side(self.reading, len(rows), values, ids, lambda index: self.place(int(rows[index])))

    def distinct(self) -> "Side":
        """With each id once."""
        kept = (
            None
            if self.ids is None
            else distinct_rows(self.ids, map(_comparable, self.values.values()), self.name, self.place)
        )
        return self if kept is None else self.take(kept)


def _comparable(column: Column) -> Column:
    """Arrays inside objects would compare element by element."""
    if not isinstance(column, np.ndarray) or column.dtype.kind != "O" or column.ndim > 1:
        return column
    return as_objects(plain(column))


class Pairing(NamedTuple):
    truth: Side
    pred: Side
    """In the order of the truth. It is shorter if some ids are missing."""

    missing: Array
    """The rows of the truth that have no prediction."""

    reading: Reading


def pair(
    truth: Side, pred: Side, *, missing: Policy = "refuse", extra: Policy = "refuse", advice: str = ""
) -> Pairing:
    """By id if both sides have ids, and else by position. `advice` ends a refusal.

    `missing` is for ids that only the truth has, which stay in it; `extra` is for those that only the
    prediction has, which are left out.
    """
    if truth.ids is None or pred.ids is None:
        require_as_many(truth.name, truth.size, pred.name, pred.size, advice)
        return Pairing(truth, pred, np.zeros(0, np.int64), Reading(truth.reading, pred.reading, BY_POSITION))
    truth, pred = truth.distinct(), pred.distinct()
    assert truth.ids is not None and pred.ids is not None
    order, unanswered, unasked = align(truth.ids, pred.ids)
    if len(unanswered) == truth.size and len(unasked):  # Whatever the policy, this is no pairing.
        missing = extra = "refuse"
    faults = [
        (policy, _only_in(side, other, rows) + " They are left out." * (side is pred and policy == "warn"))
        for policy, side, other, rows in ((missing, truth, pred, unanswered), (extra, pred, truth, unasked))
        if len(rows)
    ]
    if any(policy == "refuse" for policy, _ in faults):
        raise InputError(" ".join(text for _, text in faults) + advice)
    for policy, text in faults:
        if policy == "warn":
            warn(text)
    if pred.size != truth.size or (order != np.arange(truth.size)).any():
        pred = pred.take(order[order >= 0])
    return Pairing(truth, pred, unanswered, Reading(truth.reading, pred.reading, BY_ID))


def _only_in(side: Side, other: Side, rows: Array) -> str:
    assert side.ids is not None
    return (
        f"{len(rows):,} of the ids in {side.name} {'is' if len(rows) == 1 else 'are'} missing from "
        f"{other.name}: {some_ids(side.ids, rows)} ({side.place(int(rows[0]))})."
    )


def require_as_many(
    first: str, size: int, second: str, other_size: int, advice: str = "", noun: str = "rows"
) -> None:
    if size != other_size:
        raise InputError(
            f"The lengths differ: {first} has {size} {noun} and {second} has {other_size}.{advice}"
        )
