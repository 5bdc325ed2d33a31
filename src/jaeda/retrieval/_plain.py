"""Lists from data that is no table: dicts, lists of lists, arrays, sparse matrices and JSON."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.arrays import Place, as_array, as_list, as_numbers, at_index, library_of, require_finite
from jaeda.core.errors import InputError, quoted
from jaeda.core.rows import Coded
from jaeda.io.open import opened, read_text
from jaeda.retrieval._ids import Items, as_ids, as_items, encoded, packed
from jaeda.retrieval._lists import Lists, Nouns, repeats_in

_PADDING = -1
_HEAD = 1 << 16
_TWO_OBJECTS = re.compile(rb"\}[ \t\r]*\n\s*\{")


def is_json_lines(path: Path) -> bool:
    """Within one JSON value, two objects never follow each other without a comma."""
    if not path.is_file():
        return False
    with opened(path) as stream:
        return bool(_TWO_OBJECTS.search(stream.read(_HEAD)))


def read_json_once(path: Path) -> Any:
    """Refuses a repeated key, of which a JSON parser would keep only the last."""

    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(made := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"In {path}, {quoted(key)} is listed twice in one object.")
        return made

    try:
        return json.loads(read_text(path), object_pairs_hook=checked)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}).") from None


def plain_lists(data: Any, name: str, nouns: Nouns, *, is_ranking: bool, interned: bool) -> Lists:
    """`interned` asks for equal keys wherever text ids are equal."""
    empty = Lists(name, nouns, None, np.zeros(1, np.int64), Items(np.zeros(0, np.int64)))
    library = library_of(data)
    entries: Sequence[Any]
    if library == "scipy":
        return _from_sparse(data, empty, is_ranking)
    if isinstance(data, Mapping):
        keys, entries = list(data), list(data.values())
    elif library == "pandas" and not np.array_equal(data.index, np.arange(len(data))):
        keys, entries = data.index.tolist(), data.tolist()
    elif getattr(data, "ndim", 0) >= 2:
        return _from_array(data, empty, is_ranking)
    else:
        entries = as_list(data, name) if library in ("builtins", "polars", "pyarrow") else data.tolist()
        return _unpadded(_from_entries(entries, empty, is_ranking, interned))
    owners = as_ids(keys, f"the {nouns.owner} ids of {name}", at_index)
    codes, distinct = encoded(owners.codes.astype(np.int64) if isinstance(owners, Coded) else owners)
    if len(distinct) < len(codes):
        twice = keys[int(np.argmax(codes != np.arange(len(codes))))]
        raise InputError(f"In {name}, the {nouns.owner} {quoted(twice)} is listed twice.")
    return _unpadded(_from_entries(entries, replace(empty, owners=owners), is_ranking, interned))


def _from_sparse(matrix: Any, empty: Lists, is_ranking: bool) -> Lists:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    lists = replace(empty, offsets=rows.indptr.astype(np.int64), items=Items(rows.indices.astype(np.int64)))
    return _with_values(lists, rows.data, is_ranking)


def _from_array(data: Any, empty: Lists, is_ranking: bool) -> Lists:
    array, (owner, owners, item) = as_array(data, empty.name), empty.nouns
    if array.ndim > 2:
        raise InputError(
            f"{owners.capitalize()} × k takes two dimensions, but {empty.name} has {array.shape}."
        )
    size, width = array.shape
    fractions = array.dtype.kind == "f" and (array % 1 > 0).any()
    advice = f"Give a row of {item} ids for each {owner}" + (
        ", best first." if is_ranking else ", or a sparse matrix."
    )
    if fractions or array.dtype.kind == "b":
        raise InputError(f"There are scores or grades in {empty.name}, not ids. {advice}")
    ids = as_ids(array.ravel(), empty.name, lambda at: f"index {at // width}, position {at % width}")
    lists = _unpadded(replace(empty, offsets=np.arange(size + 1) * width, items=as_items(ids)))
    if not is_ranking and not lists.items.text and len(repeats_in(lists)[0]) * 4 > len(lists.items.keys):
        raise InputError(
            f"The rows of {empty.name} repeat their values, as grades do and ids do not. {advice}"
        )
    return lists


def _unpadded(lists: Lists) -> Lists:
    """Without the -1 with which faiss and implicit fill a short list."""
    keys = lists.items.keys
    if lists.items.text or keys.min(initial=0) >= 0 or (kept := keys != _PADDING).all():
        return lists
    gaps = np.setdiff1d(np.flatnonzero(~kept[:-1] & kept[1:]) + 1, lists.offsets)
    if len(gaps) and lists.values is None:
        raise InputError(
            f"In {lists.name}, {lists.about(int(gaps[0]))} follows -1, which may only end a list."
        )
    return lists.where(kept)


def _from_entries(entries: Sequence[Any], empty: Lists, is_ranking: bool, interned: bool) -> Lists:
    name = empty.name
    if not set(map(type, entries)) <= {dict, list, tuple}:
        entries = [_entry(entry, empty, index, is_ranking) for index, entry in enumerate(entries)]
    offsets = np.zeros(len(entries) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, entries), np.int64, len(entries)), out=offsets[1:])
    lists = replace(empty, offsets=offsets)

    def place(record: int) -> str:
        index = int(np.searchsorted(offsets, record, "right")) - 1
        return f"position {record - offsets[index]} of {lists.owner(index)}"

    ids: Sequence[Any] = list(chain.from_iterable(entries))
    values: Sequence[Any] | None = None
    if any(type(entry) is dict and entry for entry in entries):
        if (odd := next((i for i, e in enumerate(entries) if e and type(e) is not dict), None)) is not None:
            raise InputError(
                f"In {name}, {lists.owner(odd)} has a list, but others have a dict. Use one form."
            )
        values = list(chain.from_iterable(entry.values() for entry in entries if entry))
    elif ids and isinstance(ids[0], tuple | list):
        odds = (i for i, pair in enumerate(ids) if not isinstance(pair, tuple | list) or len(pair) != 2)
        if (odd := next(odds, None)) is not None:
            raise InputError(f"In {name}, {quoted(ids[odd])} at {place(odd)} is not an id and a number.")
        ids, values = [pair[0] for pair in ids], [pair[1] for pair in ids]
    lists = replace(lists, items=_items(ids, name, place, interned))
    return lists if values is None else _with_values(lists, values, is_ranking)


def _entry(entry: Any, lists: Lists, index: int, is_ranking: bool) -> Any:
    if isinstance(entry, Mapping):
        return dict(entry)
    if entry is None or (is_ranking and isinstance(entry, Set) and not isinstance(entry, type({}.keys()))):
        found = "a null" if entry is None else "a set, which has no order,"
        raise InputError(f"In {lists.name}, {lists.owner(index)} has {found} in place of a list.")
    if library_of(entry) == "pandas" and entry.dtype.kind == "f":
        return list(zip(entry.index, entry, strict=True))
    if hasattr(entry, "tolist"):
        entry = entry.tolist()
    return list(entry) if hasattr(entry, "__iter__") and not isinstance(entry, str | bytes) else [entry]


def _items(ids: Sequence[Any], name: str, place: Place, interned: bool) -> Items:
    if not interned and ids and set(map(type, ids)) == {str}:
        return packed(ids)
    return as_items(as_ids(ids, name, place))


def _with_values(lists: Lists, values: Any, is_ranking: bool) -> Lists:
    numbers = as_numbers(values, lists.name, check=False, place=lists.about)
    if numbers.ndim > 1:
        raise InputError(f"In {lists.name}, {lists.about(0)} has {quoted(values[0])}, which is not a number.")
    # An infinite score still has its place in the order.
    require_finite(np.sign(numbers, dtype=float) if is_ranking else numbers, lists.name, place=lists.about)
    return replace(lists, values=numbers)
