"""The totals of an additive statistic's terms, and their cross-products: an error bar without the units.

Moments are one row. It has the `summed` terms, and a column of their centred cross-products, in the order in
which `flattened` gives the totals.
"""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from jaeda.core.additive import UNITS, KeyedTotals, summed
from jaeda.core.rows import Array, Coded, Column, Ragged, Rows, concatenate
from jaeda.core.threads import spans

PRODUCTS = "cross-products"
MOST_TERMS = 256
"""The products grow with the square of the terms, and every update adds them up."""

_CHUNK_CELLS = 1 << 17


def _fields(rows: Rows) -> Iterator[tuple[str, str | None, Array]]:
    """Each array that holds terms: its column, its name among that column's records, and itself."""
    for name in sorted(rows.columns.keys() - {UNITS, PRODUCTS}):
        if isinstance(column := rows.columns[name], Ragged):
            yield from ((name, inner, column[inner]) for inner in sorted(column.columns.keys() - {"key"}))
        else:
            yield name, None, rows[name]


def flattened(totals: Rows) -> Array:
    return np.concatenate([values.ravel() for _, _, values in _fields(totals)], dtype=np.float64)


def with_totals(moments: Rows, flat: Array) -> dict[str, Column]:
    """The columns of the summed terms, with these values in place of the `flattened` ones."""
    columns: dict[str, Column] = {
        name: column for name, column in moments.columns.items() if name != PRODUCTS
    }
    for name, inner, values in _fields(moments):
        values, flat = flat[: values.size].reshape(values.shape), flat[values.size :]
        records = columns[name]
        if isinstance(records, Ragged):
            columns[name] = Ragged(records.offsets, {**records.columns, str(inner): values})
        else:
            columns[name] = values
    return columns


def _by_unit(terms: Rows) -> Array:
    """A line for each of the flattened totals, with an entry for each unit."""
    lines = []
    for name, inner, values in _fields(terms):
        if inner is None:
            lines.append(values.reshape(terms.size, math.prod(values.shape[1:])).T)
        else:
            keyed = terms.cached((KeyedTotals, name), lambda: KeyedTotals(terms, name))  # noqa: B023
            cells = np.bincount(keyed.codes * terms.size + keyed.owners, values, len(keyed.keys) * terms.size)
            lines.append(cells.reshape(-1, terms.size))
    return np.concatenate(lines, dtype=np.float64)


@np.errstate(all="ignore")
def moments_of(terms: Rows | None, most: int = MOST_TERMS) -> Rows | None:
    """None without terms, or with too many."""
    if terms is None or (width := len(flat := flattened(totals := summed(terms)))) > most:
        return None
    if terms.size > (step := _CHUNK_CELLS // max(width, 1) + 1):
        chunks = [terms.take(np.arange(span.start, span.stop)) for span in spans(terms.size, step)]
        return merged_moments([moments_of(chunk, most) for chunk in chunks], most)
    centred = _by_unit(terms) - flat[:, np.newaxis] / terms.size
    return Rows(1, {**totals.columns, PRODUCTS: (centred @ centred.T)[np.newaxis]})


def _names(totals: Rows) -> Iterator[Hashable]:
    for name, inner, values in _fields(totals):
        keys: Array | Coded = np.arange(values.size) if inner is None else totals.ragged(name).labels("key")
        yield from ((name, inner, key) for key in keys.tolist())


@np.errstate(all="ignore")
def merged_moments(parts: Sequence[Rows | None], most: int = MOST_TERMS) -> Rows | None:
    """Chan, Golub and LeVeque's update. None if any part is, as the states of jaeda 0.1 are."""
    known = [part for part in parts if part is not None]
    if len(known) < len(parts):
        return None
    totals = summed(concatenate([Rows(1, with_totals(part, flattened(part))) for part in known]))
    mean = flattened(totals) / totals[UNITS][0]
    if len(mean) > most:
        return None
    place_of = {name: place for place, name in enumerate(_names(totals))}
    products = np.zeros((len(mean), len(mean)))
    for part in known:
        places, units, gap = np.array([place_of[name] for name in _names(part)], int), part[UNITS][0], -mean
        gap[places] += flattened(part) / units
        products += units * np.outer(gap, gap)
        products[np.ix_(places, places)] += part[PRODUCTS][0]
    return Rows(1, {**totals.columns, PRODUCTS: products[np.newaxis]})
