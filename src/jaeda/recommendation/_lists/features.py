"""A row of numbers for each item, from vectors, tags, or the columns of a table."""

from collections.abc import Iterable, Sequence, Set
from typing import Any

import numpy as np

from jaeda.core.arrays import as_numbers
from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.rows import Array
from jaeda.io.tables import TableReader
from jaeda.retrieval._ids import Items

_MOST_INDICATORS = 500_000_000
_MOST_DISTINCT = 0.9
"""Text with a greater share of distinct tags names its items, as a title does, and describes nothing."""

_LIKE_A_NUMBER = r"(?i)^([-+]?[\d.,]+(e[-+]?\d+)?|true|false)$"


def of_entries(entries: list[Any], items: Items) -> Array:
    if all(map(_is_tags, entries)):
        return _indicators([_tags(entry) if isinstance(entry, str) else entry for entry in entries])
    numbers = as_numbers(entries, "items", place=lambda at: f"the item {items.name(at)}")
    return numbers.reshape(len(entries), -1)


def _is_tags(entry: Any) -> bool:
    return isinstance(entry, str | Set) or (
        isinstance(entry, list | tuple) and all(isinstance(tag, str) for tag in entry)
    )


def of_table(table: TableReader, columns: Sequence[str], are_chosen: bool) -> Array:
    try:
        piece = table.read(dict.fromkeys(columns, "number"))
    except InputError:
        pass  # Some of the columns are text.
    else:
        return np.column_stack([piece.numbers(column) for column in columns])
    advice = "" if are_chosen else " Choose the columns with --features."
    try:
        read = {column: _numbers_or_tags(table, column) for column in columns}
    except InputError as error:
        raise InputError(f"{error}{advice}") from None
    tagged = [column for column, cells in read.items() if isinstance(cells, list)]
    if not are_chosen:
        names = [column for column in tagged if _is_naming(read[column])]
        read = {column: cells for column, cells in read.items() if column not in names}
        left_out = f"hardly any items share a value of {listing(names)}"
        if not read:
            raise InputError(f"There are no features in {table.name}: {left_out}.{advice}")
        if tagged:
            warn(
                f"The features in {table.name} are taken to be {listing(read)}"
                + (", with text as tags parted by |" if len(tagged) > len(names) else "")
                + (f"; {left_out}." if names else ".")
                + advice
            )
    return np.column_stack([_indicators(c) if isinstance(c, list) else c for c in read.values()])


def _numbers_or_tags(table: TableReader, column: str) -> "Array | list[list[str]]":
    """A few words among numbers are a fault, but a few numbers among words are titles such as 1917."""
    try:
        return table.read({column: "number"}).numbers(column)
    except InputError:
        cells = table.read({column: "text"}, nullable=[column])[column]
        present = cells.drop_nulls()
        if len(present) and 2 * present.str.contains(_LIKE_A_NUMBER).sum() >= len(present):
            raise
    if len(present) and present.str.contains(r"(?s)^\[.*\]$").all():
        raise InputError(
            f"In {table.name}, {quoted(column)} holds lists written as text, such as {quoted(present[0])}. "
            "Give each number a column, or part the tags by |."
        )
    return [_tags(cell or "") for cell in cells]


def _tags(text: str) -> list[str]:
    return [tag for part in text.split("|") if (tag := part.strip())]


def _is_naming(tag_lists: Iterable[Iterable[str]]) -> bool:
    tags = [tag for tags in tag_lists for tag in tags]
    return len(set(tags)) >= _MOST_DISTINCT * len(tags)


def _indicators(tag_lists: list[Any]) -> Array:
    index = {tag: code for code, tag in enumerate(dict.fromkeys(tag for tags in tag_lists for tag in tags))}
    if len(index) * len(tag_lists) > _MOST_INDICATORS:
        raise InputError(
            f"{len(index):,} distinct tags for {len(tag_lists):,} items are too many: the limit on their "
            f"product is {_MOST_INDICATORS:,}. Keep the common tags, or give embeddings."
        )
    matrix = np.zeros((len(tag_lists), len(index)), bool)
    for row, tags in enumerate(tag_lists):
        matrix[row, [index[tag] for tag in tags]] = True
    return matrix
