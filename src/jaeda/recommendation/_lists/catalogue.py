"""The items that could be recommended, and their features."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.arrays import as_numbers, at_index
from jaeda.core.errors import InputError, warn
from jaeda.core.rows import Array
from jaeda.io.files import suffix_of
from jaeda.io.tables import Kind, TableReader, is_table, open_table, read_array
from jaeda.retrieval._ids import Items, as_ids, as_items, encoded
from jaeda.retrieval._reader import Reader

_MOST_INDICATORS = 500_000_000


@dataclass(frozen=True)
class Catalogue:
    name: str
    items: Items
    """Distinct."""

    read_features: Callable[[], Array] | None
    """Gives a row for each item. None if the items came without features."""


def read_catalogue(source: Any, reader: Reader, keywords: Mapping[str, Any]) -> Catalogue:
    name = str(source) if isinstance(source, Path) else "items"
    if isinstance(source, Path) and suffix_of(source) == ".npy":
        source = read_array(source)
    features: Callable[[], Array] | None = None
    if isinstance(source, Mapping) and not reader.names_items(source):
        items = as_items(as_ids(list(source), name, at_index))
        features = partial(_of_entries, list(source.values()), items)
    elif is_table(source):
        table = open_table(source, name, keywords)
        column = reader.item_column(table, "id")
        items = reader.items_of(table.read({column: "id"}), column)
        chosen = keywords.get("features")
        chosen = chosen.split(",") if isinstance(chosen, str) else chosen
        # A saved pandas index comes back with no name, or as "Unnamed: 0".
        others = [n for n in table.names if n and n != column and not n.startswith("Unnamed: ")]
        if columns := [table.column(n) for n in chosen] if chosen else others:
            features = partial(_of_table, table, columns, bool(chosen))
    elif getattr(source, "ndim", 1) == 2 and source.shape[1] > 1:
        items, features = Items(np.arange(source.shape[0])), partial(as_numbers, source, name)
    else:
        items = as_items(as_ids(list(source) if isinstance(source, Set) else source, name, at_index))
    if not len(items.keys):
        raise InputError(f"The catalogue is empty: there is nothing in {name}.")
    return _distinct(Catalogue(name, items, features))


def _distinct(catalogue: Catalogue) -> Catalogue:
    name, items, read = catalogue.name, catalogue.items, catalogue.read_features
    codes, keys = encoded(items.keys)
    if len(keys) == len(codes):
        return catalogue
    firsts = np.unique(codes, return_index=True)[1]
    example = items.name(int(np.argmax(firsts[codes] != np.arange(len(codes)))))
    warn(f"Repeated items count once; {len(codes) - len(keys):,} dropped from {name}, such as {example}.")

    def features(read: Callable[[], Array]) -> Array:
        rows = read()
        if (clashes := (rows != rows[firsts[codes]]).any(axis=1)).any():
            raise InputError(
                f"In {name}, {items.name(int(clashes.argmax()))} is repeated with different features."
            )
        return np.asarray(rows[firsts])

    return Catalogue(name, Items(keys, items.text), read and partial(features, read))


def _of_entries(entries: list[Any], items: Items) -> Array:
    if all(
        isinstance(entry, str | Set) or (isinstance(entry, list | tuple) and _all_text(entry))
        for entry in entries
    ):
        return _indicators([[entry] if isinstance(entry, str) else entry for entry in entries])
    return as_numbers(entries, "items", place=lambda at: f"the item {items.name(at)}").reshape(
        len(entries), -1
    )


def _all_text(entry: Any) -> bool:
    return all(isinstance(tag, str) for tag in entry)


def _of_table(table: TableReader, columns: list[str], allows_text: bool) -> Array:
    if not allows_text:
        kinds: dict[str, Kind] = dict.fromkeys(columns, "number")
        try:
            piece = table.read(kinds)
        except InputError as error:
            raise InputError(
                f"{error} The other columns of the items are their features. Choose some with --features, "
                "which also takes text as tags parted by |."
            ) from None
        return np.column_stack([piece.numbers(column) for column in columns])
    return np.column_stack([_of_column(table, column) for column in columns])


def _of_column(table: TableReader, column: str) -> Array:
    """Numbers if there are any; else tags."""
    try:
        return table.read({column: "number"}).numbers(column)
    except InputError:
        cells = table.read({column: "text"}, nullable=[column])[column]
        if cells.cast(float, strict=False).null_count() < len(cells):
            raise
    return _indicators([[tag for part in (cell or "").split("|") if (tag := part.strip())] for cell in cells])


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
