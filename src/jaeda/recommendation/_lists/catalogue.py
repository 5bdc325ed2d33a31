"""The items that could be recommended, and their features."""

import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.arrays import as_numbers, at_index
from jaeda.core.errors import InputError, warn
from jaeda.core.rows import Array
from jaeda.io.arrays import read_array
from jaeda.io.open import suffix_of
from jaeda.io.tables import is_table, open_table
from jaeda.recommendation._lists.features import of_entries, of_table
from jaeda.retrieval._ids import Items, as_ids, as_items, encoded
from jaeda.retrieval._plain import is_json_lines, read_json_once
from jaeda.retrieval._reader import Reader

_SAVED_INDEX = re.compile(r"|index|Unnamed: [\d.]+|__index_level_\d+__")
"""The names under which a pandas index comes back."""


@dataclass(frozen=True)
class Catalogue:
    name: str
    items: Items
    """Distinct."""

    read_features: Callable[[], Array] | None
    """Gives a row for each item. None if the items came without features."""


def read_catalogue(source: Any, reader: Reader, keywords: Mapping[str, Any]) -> Catalogue:
    name, chosen = str(source) if isinstance(source, Path) else "items", _chosen(keywords.get("features"))
    if isinstance(source, str):
        raise InputError("items is a bare string. Pass pathlib.Path(...) for a file.")
    if isinstance(source, Path) and suffix_of(source) == ".npy":
        source = read_array(source)
    elif isinstance(source, Path) and suffix_of(source) == ".json" and not is_json_lines(source):
        source = read_json_once(source)
    features: Callable[[], Array] | None = None
    if is_table(source) and (not isinstance(source, Mapping) or reader.names_items(source)):
        table = open_table(source, name, keywords)
        is_bare = len(table.names) == 1 and not table.has_header
        column = table.names[0] if is_bare else reader.item_column(table, "id")
        items = reader.items_of(table.read({column: "id"}), column)
        others = [n for n in table.names if n != column and not _SAVED_INDEX.fullmatch(n)]
        if columns := [table.column(n) for n in chosen] or others:
            features = partial(of_table, table, columns, bool(chosen))
    elif chosen:
        raise InputError(f"--features names columns, but {name} is no table.")
    elif isinstance(source, Mapping):
        items = as_items(as_ids(list(source), name, at_index))
        features = partial(of_entries, list(source.values()), items)
    elif getattr(source, "ndim", 1) == 2 and source.shape[1] > 1:
        items, features = Items(np.arange(source.shape[0])), partial(as_numbers, source, name)
    else:
        items = as_items(as_ids(list(source) if isinstance(source, Set) else source, name, at_index))
    if not len(items.keys):
        raise InputError(f"The catalogue is empty: there is nothing in {name}.")
    return _distinct(Catalogue(name, items, features))


def _chosen(features: Any) -> list[str]:
    if features is None or isinstance(features, str):
        return features.split(",") if features else []
    is_list = isinstance(features, list | tuple | Set) or getattr(features, "ndim", None) == 1
    if not is_list or not all(isinstance(name, str | int) for name in features):
        raise InputError("features names columns of the items. Pass the features themselves as items.")
    return list(map(str, features))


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
