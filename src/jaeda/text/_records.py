"""Records whose wanted value may be under one of several usual keys."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaeda.core.errors import InputError, quoted
from jaeda.io.files import read_json_lines
from jaeda.text._sides import Side


def as_records(
    name: str, records: Sequence[Any], id_key: str | None, lines: Sequence[int] | None = None
) -> Side:
    """A side whose texts are still whole records, with their ids if they have any."""
    side = Side(name, records, lines=lines, records=records)
    for index, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(
                f"{name}, {side.place(index)}: expected an object with keys, not {quoted(record)}."
            )
    if not id_key and not side.has("id"):
        return side
    ids = [int(i) if isinstance(i, float) and i.is_integer() else i for i in side.column(id_key or "id")]
    for index, found in enumerate(ids):
        if not isinstance(found, str | int):
            raise InputError(f"{name}, {side.place(index)}: {quoted(found)} cannot be an id.")
    return replace(side, ids=ids)


def read_records(path: Path, id_key: str | None) -> Side:
    numbered = read_json_lines(path)
    return as_records(str(path), [record for _, record in numbered], id_key, [line for line, _ in numbered])


def usual_key(side: Side, keys: Sequence[str]) -> str | None:
    """The first of the keys that any record has, in any letter case."""
    present = {str(key).strip().casefold() for key in set().union(*(side.records or ()))}
    return next((key for key in keys if key.casefold() in present), None)
