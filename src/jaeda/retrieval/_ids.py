"""Ids of queries, users, documents and items. 7 and "7" are one id, and text is compared in NFC."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from jaeda._kernels import retrieval as kernel
from jaeda.core.arrays import Place, as_labels
from jaeda.core.errors import InputError, quoted
from jaeda.core.rows import Array, Coded


class Items(NamedTuple):
    """Integer ids; or, if there is `text`, where each id starts among its C strings."""

    keys: Array
    text: bytes = b""

    def take(self, records: Any) -> "Items":
        return Items(self.keys[records], self.text)

    def tolist(self) -> list[Any]:
        text = self.text
        if not text:
            return list(self.keys.tolist())
        return [text[at : text.index(0, at)].decode(errors="surrogatepass") for at in self.keys.tolist()]

    def name(self, record: int) -> str:
        return quoted(self.take([record]).tolist()[0])

    def as_text(self) -> "Items":
        return self if self.text else with_one_vocabulary([self])[0]


def as_ids(column: Any, name: str, place: Place) -> "Array | Coded":
    """Contiguous int64, or text."""
    ids = as_labels(column, name, place=place)
    if isinstance(ids, Coded):
        if not is_normalized("NFC", "\0".join(ids.names)):
            index: dict[str, int] = {}
            codes = [index.setdefault(normalize("NFC", text), len(index)) for text in ids.names]
            return Coded(np.array(codes, np.int32)[ids.codes], list(index))
        return ids if len(ids) else np.zeros(0, np.int64)
    if ids.dtype.kind in "fb" and len(ids):
        odd = int(np.argmax(ids % 1 != 0))
        raise InputError(f"An id is an integer or text, but {name} has {quoted(ids[odd])} at {place(odd)}.")
    return np.ascontiguousarray(ids, np.int64)


def as_items(ids: "Array | Coded") -> Items:
    """Equal ids get equal keys."""
    return packed(ids.names).take(ids.codes) if isinstance(ids, Coded) else Items(ids)


def packed(names: Sequence[str]) -> Items:
    text = normalize("NFC", "\0".join(names)).encode(errors="surrogatepass") + bytes(9)
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)
    if names and len(ends) != len(names) + 8:
        raise InputError(f"The id {quoted(next(name for name in names if chr(0) in name))} has a zero byte.")
    return Items(np.concatenate([[0], ends + 1])[: len(names)], text)


def with_one_vocabulary(sides: Sequence[Items]) -> list[Items]:
    """The same ids as text, with keys that are equal wherever the ids are."""
    index: dict[str, int] = {}
    coded = []
    for side in sides:
        codes, distinct = encoded(side.keys)
        names = map(str, Items(distinct, side.text).tolist())
        coded.append((np.array([index.setdefault(name, len(index)) for name in names], np.int64), codes))
    vocabulary = packed(list(index))
    return [vocabulary.take(words).take(codes) for words, codes in coded]


def encoded(keys: Array) -> tuple[Array, Array]:
    """Each key's place among the distinct keys, and those in order of appearance."""
    codes = np.empty(len(keys), np.int32)
    return codes, kernel.encode(keys, codes)


def places_in(known: "Array | Coded", ids: "Array | Coded") -> Array:
    """Each id's place among the distinct known ones, or -1."""
    if isinstance(known, Coded) or isinstance(ids, Coded):
        index = {name: place for place, name in enumerate(map(str, known.tolist()))}
        return np.fromiter(map(index.get, map(str, ids.tolist()), repeat(-1)), np.int32, len(ids))
    if np.array_equal(known, ids):
        return np.arange(len(ids), dtype=np.int32)
    places = np.empty(len(ids), np.int32)
    kernel.find(known, ids, places)
    return places


def distinct_texts(names: Sequence[str]) -> Coded:
    return Coded(np.arange(len(names), dtype=np.int32), names)
