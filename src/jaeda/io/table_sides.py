"""Reads the columns that have roles, from a table or an array, into a `Side`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaeda.core.arrays import Place, as_array, as_labels, as_objects
from jaeda.core.errors import InputError, quoted
from jaeda.core.ids import Ids, canonical
from jaeda.core.reading import SideReading
from jaeda.core.rows import Array, Column
from jaeda.io.arrays import read_array
from jaeda.io.assigned import AssignedTable
from jaeda.io.sides import Side
from jaeda.io.sources import Kind
from jaeda.io.tables import Piece

if TYPE_CHECKING:
    import polars as pl


class ArraySource:
    """Values without a table: a .npy file, or data in memory."""

    def __init__(self, source: Any, name: str, kind: Kind, mapped: bool) -> None:
        self._path, self._kind = source if isinstance(source, Path) else None, kind
        self.reading = SideReading(str(self._path or name), "npy" if self._path else "array")
        self.values = read_array(source, mapped or kind == "value") if self._path else source

    @cached_property
    def array(self) -> Array:
        if self._kind == "value" and not isinstance(self.values, np.ndarray):
            return as_objects(list(self.values))
        return as_array(self.values, self.reading.source)

    def __len__(self) -> int:
        is_sized = self._kind == "value" and hasattr(self.values, "__len__")
        return len(self.values if is_sized else self.array)

    def slice(self, start: int, stop: int) -> Array:
        if self._path and isinstance(self.values, np.memmap):
            # A mapping of its own, so that the pages leave memory with the piece.
            return np.array(read_array(self._path, True)[start:stop])
        return self.array[start:stop]

    def place(self, start: int = 0) -> Place:
        return lambda index: f"{self._path}, " * bool(self._path) + f"index {start + index}"


def read_side(assigned: AssignedTable) -> Side:
    """Columns beside texts and lists are taken as they are too, which spares loading Polars."""
    table, roles = assigned.table, assigned.roles
    as_is = [role for role in roles if roles[role].kind == "value"]
    if not as_is and any(roles[role].kind != "id" for role in roles) and not table.source.is_fixed:
        return side_of(assigned, table.read(*_wanted(assigned, roles)))
    if table.source.has_types:
        as_is = [role for role in roles if roles[role].kind in ("value", "id")]
    typed = AssignedTable(table, {role: each for role, each in roles.items() if role not in as_is})
    side = side_of(typed, table.read(*_wanted(typed, typed.roles))) if typed.roles else None
    names = list(dict.fromkeys(name for role in as_is for name in roles[role].names)) or table.names[:1]
    columns, place = table.values(names)
    cells = dict(zip(names, columns, strict=True))
    values, ids = dict(side.values) if side else {}, side.ids if side else None
    for role in as_is:
        kind, own = roles[role]
        if role == "id":
            ids = _compound([canonical(cells[name], f"the column {quoted(name)}", place) for name in own])
        elif kind == "id":
            values[role] = as_labels(cells[own[0]], f"the column {quoted(own[0])}", place=place)
        else:
            rows = (
                cells[own[0]]
                if len(own) == 1
                else list(map(list, zip(*map(cells.__getitem__, own), strict=True)))
            )
            values[role] = as_objects(rows)
    return Side(assigned.reading(), len(columns[0]), values, ids, place)


def _wanted(
    assigned: AssignedTable, roles: Iterable[str]
) -> tuple[dict[str, Kind], tuple[()], dict[str, str]]:
    """A column may have several roles, so each goes by a name of its own."""
    named = [
        (f"{role}:{name}", assigned.roles[role].kind, name) for role in roles for name in assigned.names(role)
    ]
    return {alias: kind for alias, kind, _ in named}, (), {alias: name for alias, _, name in named}


def pieces_of(assigned: AssignedTable, roles: Sequence[str]) -> Iterator[Piece]:
    return assigned.table.pieces(*_wanted(assigned, roles))


def side_of(assigned: AssignedTable, piece: Piece) -> Side:
    values = {
        role: _column(piece, role, names) for role, (_, names) in assigned.roles.items() if role != "id"
    }
    ids = canonical(key_of(assigned, piece), "the id", piece.place) if "id" in assigned.roles else None
    return Side(assigned.reading(), len(piece), values, ids, piece.place)


def _column(piece: Piece, role: str, names: list[str]) -> Column:
    import polars as pl

    columns = [piece[f"{role}:{name}"] for name in names]
    if len(columns) == 1:
        return piece.labels(columns[0].name) if columns[0].dtype == pl.String else columns[0].to_numpy()
    for name, column in zip(names, columns, strict=True):
        if column.dtype == pl.String or column.dtype.is_nested():
            raise InputError(
                f"{piece.place(0)}: each of several columns must hold numbers, but {quoted(name)} does not."
            )
    return np.column_stack([column.to_numpy() for column in columns])


def key_of(assigned: AssignedTable, piece: Piece) -> "pl.Series":
    return _joined([piece[f"id:{name}"] for name in assigned.names("id")])


def _compound(parts: list[Ids]) -> Ids:
    if len(parts) == 1:
        return parts[0]
    import polars as pl

    return canonical(_joined([pl.Series(str(at), part.tolist()) for at, part in enumerate(parts)]), "the id")


def _joined(parts: "list[pl.Series]") -> "pl.Series":
    """One id a row. The parts of a compound id are joined by commas, with their own commas escaped."""
    import polars as pl

    if len(parts) == 1:
        return parts[0]
    escaped = [
        part.str.replace_all(r"[\\,]", r"\$0") if part.dtype == pl.String else part.cast(pl.String)
        for part in parts
    ]
    return pl.select(pl.concat_str(escaped, separator=",")).to_series()
