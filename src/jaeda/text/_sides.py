"""One side of a text task, read but not yet checked or paired."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jaeda.core.arrays import as_list
from jaeda.core.errors import InputError, listing, nearest, quoted, warn
from jaeda.io.json import read_json_lines
from jaeda.io.open import read_lines, suffix_of

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
_REFERENCE_NAME = re.compile(r"(ref.*|column_)?[0-9]*", re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*')


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    """What a message calls it: "the truth", or the file."""

    texts: Sequence[Any]
    """A list or a tuple."""

    ids: list[Any] | None = None
    lines: Sequence[int] | None = None
    """Each text's line, if it came from a file."""

    records: Sequence[Mapping[str, Any]] | None = None

    def place(self, index: int) -> str:
        if self.lines is not None:
            return f"line {self.lines[index]}"
        return f"index {index}" if self.ids is None else f"id {quoted(self.ids[index])}"

    def taken(self, indices: Sequence[int]) -> "Side":
        def take(values: Sequence[Any] | None) -> Any:
            return None if values is None else [values[index] for index in indices]

        return Side(self.name, take(self.texts), take(self.ids), take(self.lines), take(self.records))

    def has(self, key: str) -> bool:
        return any(key in record or _spelled(record, key) for record in self.records or ())

    def column(self, key: str, advice: str = "") -> list[Any]:
        """Each record's value for the key, which may be in another letter case."""
        values = []
        for index, record in enumerate(self.records or ()):
            if (found := key if key in record else _spelled(record, key)) is None:
                place = f"{self.name}, {self.place(index)}"
                raise InputError(
                    f"{place}: there is no key {quoted(key)}. {nearest(key, map(str, record))}{advice}"
                )
            values.append(record[found])
        return values


def _spelled(record: Mapping[str, Any], key: str) -> str | None:
    return next((known for known in record if str(known).strip().casefold() == key.casefold()), None)


def read_side(
    source: Any, name: str, form: str | None = None, text_key: str | None = None, id_key: str | None = None
) -> Side:
    """A path, a mapping from id, a frame, or a sequence. `form` is "lines", "jsonl" or None."""
    flag = "--pred" if name == "the prediction" else "--truth"
    if isinstance(source, Mapping):
        return Side(name, list(source.values()), list(source))
    if not isinstance(source, Path):
        items = items_of(source, name, None if text_key else ("id", "text"))
        if items and isinstance(items[0], Mapping):
            return _with_texts(as_records(name, items, id_key), text_key, flag)
        return Side(name, items)
    if form == "jsonl" or (form is None and (is_named_json(source) or text_key)):
        return _read_texts(source, text_key, id_key, flag)
    if form is None and suffix_of(source) in _TABLE_SUFFIXES:
        raise InputError(
            f"{source} is named like a table, but this task reads plain lines or JSON Lines. "
            "If each whole line is one text, pass --format lines."
        )
    lines = read_lines(source)
    if form is None and _JSON_OBJECT.fullmatch(next(filter(None, lines), "")):
        raise InputError(f"{source} looks like JSON Lines. Pass --format jsonl, or else --format lines.")
    return Side(str(source), lines, lines=range(1, len(lines) + 1))


def is_named_json(path: Path) -> bool:
    return suffix_of(path) in _JSON_SUFFIXES


def _column_names(source: Any) -> list[Any]:
    return list(getattr(source, "column_names", None) or getattr(source, "columns", ()))


def frame_records(source: Any, name: str, keys: Sequence[str] | None) -> list[dict[str, Any]] | None:
    """The rows of a frame that has one of the keys as a column. With no keys, of any frame."""
    columns = _column_names(source)
    if not columns or (keys is not None and {str(column).casefold() for column in columns}.isdisjoint(keys)):
        return None
    rows = zip(*(as_list(source[column], name) for column in columns), strict=True)
    return [dict(zip(map(str, columns), row, strict=True)) for row in rows]


def items_of(source: Any, name: str, keys: Sequence[str] | None) -> Sequence[Any]:
    """A frame gives its `frame_records`; failing that, each of its columns is a reference."""
    if (records := frame_records(source, name, keys)) is not None:
        return records
    columns = _column_names(source)
    if len(columns) > 1 and not all(_REFERENCE_NAME.fullmatch(str(column)) for column in columns):
        warn(
            f"Each column of {name} is taken as a reference: {listing(columns)}. "
            "To use only one, name it with truth_column."
        )
    items = as_list(source, name)
    return [row[0] for row in items] if getattr(source, "shape", ())[1:] == (1,) else items


def _read_texts(path: Path, text_key: str | None, id_key: str | None, flag: str) -> Side:
    records, lines = _json_lines(path)
    if not text_key and not id_key and all(isinstance(record, str) for record in records):
        return Side(str(path), records, lines=lines)
    return _with_texts(as_records(str(path), records, id_key, lines), text_key, flag)


def _with_texts(side: Side, text_key: str | None, flag: str) -> Side:
    return replace(side, texts=side.column(text_key or "text", f" Name the key with {flag}."))


def _json_lines(path: Path) -> tuple[list[Any], list[int]]:
    try:
        numbered = read_json_lines(path)
    except InputError as error:
        if "not valid JSON" not in str(error):
            raise
        raise InputError(
            f"{error} JSON Lines has one whole object a line, with no array around them."
        ) from None
    return [record for _, record in numbered], [line for line, _ in numbered]


def read_records(path: Path, id_key: str | None) -> Side:
    records, lines = _json_lines(path)
    return as_records(str(path), records, id_key, lines)


def as_records(
    name: str, records: Sequence[Any], id_key: str | None, lines: Sequence[int] | None = None
) -> Side:
    """A side whose texts are still whole records, with their ids if they have any."""
    side = Side(name, records, lines=lines, records=records)
    for index, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(
                f"{name}, {side.place(index)}: expected one object{' a line' if lines else ''} with keys, "
                f"not {quoted(record)}."
            )
    if not id_key and not side.has("id"):
        return side
    ids = [int(i) if isinstance(i, float) and i.is_integer() else i for i in side.column(id_key or "id")]
    for index, found in enumerate(ids):
        if isinstance(found, bool) or not isinstance(found, str | int):
            place = f"{name}, {side.place(index)}"
            raise InputError(f"{place}: the id must be text or a whole number, not {quoted(found)}.")
    return replace(side, ids=ids)


def usual_key(side: Side, keys: Sequence[str]) -> str | None:
    """The first of the keys that any record has, in any letter case."""
    present = {str(key).strip().casefold() for key in set().union(*(side.records or ()))}
    return next((key for key in keys if key.casefold() in present), None)
