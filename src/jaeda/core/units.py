"""Putting units in the order of their ids, and finding repeats."""

from collections.abc import Sequence

import numpy as np

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.rows import Array, Coded, Rows, differing, join, take


def id_order(ids: "Array | Coded", tables: Sequence[Rows]) -> "Array | None":
    """The indices of the distinct units, sorted by id; None if they already are.

    A repeated id counts once if every table has the same row for it. Otherwise it is an error.
    """
    keys = ids.in_order().codes if isinstance(ids, Coded) else ids
    if (keys[1:] > keys[:-1]).all():
        return None
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    if not len(repeats):
        return order
    earlier, later = order[repeats], order[repeats + 1]
    for column in (column for table in tables for column in table.columns.values()):
        if (clashes := differing(column, earlier, later)).any():
            clash = take(ids, later[clashes][:1]).tolist()[0]
            raise InputError(f"The id {quoted(clash)} is repeated with different data.")
    names = listing(dict.fromkeys(take(ids, later).tolist()), 3)
    warn(f"Repeated ids with identical data count once; {len(later):,} dropped: {names}.")
    return np.delete(order, repeats + 1)


def in_id_order(rows: Rows, ids: Sequence["Array | Coded | None"]) -> Rows:
    """`ids` has an entry for each batch that the rows came from."""
    order = None if ids[0] is None else id_order(join(ids), [rows])
    return rows if order is None else rows.take(order)
