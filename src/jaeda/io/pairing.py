"""Pairs the rows of the truth with those of the prediction, by id or by position."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaeda.core.arrays import Place, as_array, as_labels
from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.core.rows import Array
from jaeda.io.arrays import read_array
from jaeda.io.assignment import ColumnAssignment, Side
from jaeda.io.examples import Examples, Values
from jaeda.io.roles import Roles
from jaeda.io.tables import Kind, Piece, to_common_dtype

if TYPE_CHECKING:
    import polars as pl

_PIECE_CELLS = 1 << 23
_BY_POSITION = " To pair rows by position instead, give --id none."


class ArraySource:
    """Values without a table: a .npy file, or data in memory."""

    def __init__(self, source: Any, name: str, mapped: bool) -> None:
        self._path = source if isinstance(source, Path) else None
        self.name = str(self._path or name)
        self._values = read_array(source, mapped) if self._path else source
        self.array = as_array(self._values, self.name)

    def whole(self) -> Values:
        return Values(self._values if self._path is None else np.asarray(self.array), self._place(0))

    def slice(self, start: int, stop: int) -> Values:
        if self._path and isinstance(self._values, np.memmap):
            # A mapping of its own, so that the pages leave memory with the piece.
            return Values(np.array(read_array(self._path, True)[start:stop]), self._place(start))
        return Values(self.array[start:stop], self._place(start))

    def _place(self, start: int) -> Place:
        return lambda index: f"{self._path}, " * bool(self._path) + f"index {start + index}"


def read_tables(inputs: Inputs, roles: Roles) -> Iterator[Examples]:
    choice = ColumnAssignment(inputs, roles)
    if inputs.pred is None and choice.truth is None and not roles.pred.optional:
        raise InputError("The prediction is missing.")
    in_pieces = inputs.in_pieces and not choice.has_ids
    given = {name: inputs.keywords[name] for name in roles.extra_columns if name in inputs.keywords}
    loose = {name: value for name, value in given.items() if not isinstance(value, str)}
    if choice.truth is None:
        loose["truth"] = inputs.truth
    if choice.pred is None and inputs.pred is not None:
        loose["pred"] = inputs.pred
    called = {"truth": "the truth", "pred": "the prediction"}
    bare = {role: ArraySource(value, called.get(role, role), in_pieces) for role, value in loose.items()}
    for pieces, values in (_streamed if in_pieces else _whole)(choice, bare):
        ids = None
        for side, piece in zip(choice.sides, pieces, strict=True):
            values |= {
                role: _values(piece, role, names) for role, (_, names) in side.roles.items() if role != "id"
            }
        if choice.has_ids:
            ids = as_labels(_key(pieces[0], choice.sides[0]), "the id", place=pieces[0].place)
        columns = {
            name: as_labels(found.values, f"the column {quoted(name)}", place=found.place)
            for name in inputs.columns
            for found in [values[f"column {name}"]]
        }
        extra_columns = {name: values[name] for name in roles.extra_columns if name in values}
        yield Examples(values["truth"], values.get("pred"), extra_columns, choice.are_scores, ids, columns)


def _kinds(side: Side) -> dict[str, Kind]:
    return {f"{role}:{name}": kind for role, (kind, names) in side.roles.items() for name in names}


def _aliases(side: Side) -> dict[str, str]:
    return {f"{role}:{name}": name for role, (_, names) in side.roles.items() for name in names}


def _read(side: Side) -> Piece:
    return side.table.read(_kinds(side), aliases=_aliases(side))


def _values(piece: Piece, role: str, names: list[str]) -> Values:
    import polars as pl

    columns = [piece[f"{role}:{name}"] for name in names]
    if len(columns) == 1:
        values = piece.labels(columns[0].name) if columns[0].dtype == pl.String else columns[0].to_numpy()
        return Values(values, piece.place, names)
    for name, column in zip(names, columns, strict=True):
        if column.dtype == pl.String or column.dtype.is_nested():
            raise InputError(
                f"{piece.place(0)}: each of several columns must hold numbers, but {quoted(name)} does not."
            )
    return Values(np.column_stack([column.to_numpy() for column in columns]), piece.place, names)


def _key(piece: Piece, side: Side) -> "pl.Series":
    """One id a row. The parts of a compound id are joined by commas, with their own commas escaped."""
    import polars as pl

    parts = [piece[f"id:{name}"] for name in side.roles["id"][1]]
    if len(parts) == 1:
        return parts[0]
    escaped = [
        part.str.replace_all(r"[\\,]", r"\$0") if part.dtype == pl.String else part.cast(pl.String)
        for part in parts
    ]
    return pl.select(pl.concat_str(escaped, separator=",")).to_series()


def _whole(
    choice: ColumnAssignment, bare: Mapping[str, ArraySource]
) -> Iterator[tuple[list[Piece], dict[str, Values]]]:
    pieces = [_read(side) for side in choice.sides]
    values = {role: source.whole() for role, source in bare.items()}
    sizes = [(source.name, len(source.array)) for source in bare.values()]
    if pieces:
        _require_one_length([(choice.sides[0].table.name, len(pieces[0])), *sizes])
    if len(pieces) == 2 and "id" in choice.sides[0].roles:
        truth_ids, pred_ids = to_common_dtype(*map(_key, pieces, choice.sides))
        if not truth_ids.equals(pred_ids):
            if choice.has_ids:
                pieces[1] = _without_repeats(pieces[1], choice.sides[1], [])[0]
                truth_ids, pred_ids = to_common_dtype(*map(_key, pieces, choice.sides))
            pieces[1] = pieces[1].take(_matches(truth_ids, pred_ids, pieces, choice))
    elif len(pieces) == 2:
        _require_as_many_rows(choice, list(map(len, pieces)))
    if choice.has_ids:
        predicted = [column for piece in pieces[1:] for column in piece.frame]
        beside = [*predicted, *(source.array for source in bare.values())]
        pieces[0], kept = _without_repeats(pieces[0], choice.sides[0], beside)
        if kept is not None:
            pieces[1:] = [piece.take(kept) for piece in pieces[1:]]
            values = {role: _taken(bare[role].array, values[role].place, kept) for role in values}
    if not pieces or len(pieces[0]):
        yield pieces, values


def _taken(array: Array, place: Place, rows: Array) -> Values:
    return Values(array[rows], lambda index: place(int(rows[index])))


def _require_as_many_rows(choice: ColumnAssignment, sizes: Sequence[int]) -> None:
    tables = [side.table for side in choice.sides]
    short, advice = tables[sizes.index(min(sizes))], ""
    if max(sizes) - min(sizes) == 1 and short.has_header and short.header_in_doubt:
        advice = f" {quoted(short.names[0])} is read as a header. If it is a value, add a header above it."
    _require_one_length([(table.name, size) for table, size in zip(tables, sizes, strict=True)], advice)


def _require_one_length(sizes: Sequence[tuple[str, int]], advice: str = "") -> None:
    (first, size), *others = sizes
    for name, other in others:
        if other != size:
            raise InputError(f"The lengths differ: {first} has {size} rows and {name} has {other}.{advice}")


def _without_repeats(piece: Piece, side: Side, beside: Sequence[Any]) -> tuple[Piece, "Array | None"]:
    """Drops the rows that repeat an earlier one. An id that comes again with other data is an error."""
    import polars as pl

    ids = _key(piece, side)
    is_first = ids.is_first_distinct().to_numpy()
    if is_first.all():
        return piece, None
    firsts = pl.DataFrame({"id": ids}).with_row_index().select(pl.col("index").min().over("id")).to_series()
    later = np.flatnonzero(~is_first)
    earlier = firsts.to_numpy()[later]
    for column in [*piece.frame, *beside]:
        differs = np.asarray(column[later] != column[earlier]).reshape(len(later), -1).any(axis=1)
        if differs.any():
            at = int(differs.argmax())
            raise InputError(
                f"{piece.place(int(later[at]))}: the id {quoted(ids[int(later[at])])} is repeated with "
                f"different data; it is also at {piece.place(int(earlier[at]))}."
            )
    names = listing(ids[later].unique(maintain_order=True), 3)
    warn(
        f"Repeated ids with identical data count once; {len(later):,} dropped from {side.table.name}: "
        f"{names}."
    )
    kept = np.flatnonzero(is_first)
    return piece.take(kept), kept


def _matches(
    truth_ids: "pl.Series", pred_ids: "pl.Series", pieces: list[Piece], choice: ColumnAssignment
) -> Array:
    """The prediction's row for each row of the truth."""
    import polars as pl

    truth, pred = choice.sides
    advice = "" if choice.has_ids else _BY_POSITION
    for ids, piece in zip((truth_ids, pred_ids), pieces, strict=True) if not choice.has_ids else ():
        if not (is_first := ids.is_first_distinct()).all():
            at = int((~is_first).arg_true()[0])
            raise InputError(
                f"{piece.place(at)}: the files differ in {listing(truth.roles['id'][1])}, "
                "which cannot join them "
                f"since {quoted(ids[at])} is repeated. Name the id with --id.{advice}"
            )
    numbered = pl.DataFrame({"id": pred_ids}).with_row_index()
    rows = pl.DataFrame({"id": truth_ids}).join(numbered, on="id", how="left", maintain_order="left")["index"]
    unused = np.ones(len(pred_ids), bool)
    unused[rows.drop_nulls().to_numpy()] = False
    missing, extra = rows.is_null().arg_true().to_numpy(), np.flatnonzero(unused)
    problems = [
        f"{len(at):,} of the ids in {own.table.name} {'is' if len(at) == 1 else 'are'} missing from "
        f"{other.table.name}: {listing(ids[at[:3]])}{', ...' * (len(at) > 3)} ({piece.place(int(at[0]))})."
        for at, ids, piece, own, other in (
            (missing, truth_ids, pieces[0], truth, pred),
            (extra, pred_ids, pieces[1], pred, truth),
        )
        if len(at)
    ]
    if problems:
        raise InputError(" ".join(problems) + advice)
    return rows.to_numpy()


def _streamed(
    choice: ColumnAssignment, bare: Mapping[str, ArraySource]
) -> Iterator[tuple[list[Piece], dict[str, Values]]]:
    if len(choice.sides) == 2 and "id" in choice.sides[0].roles and not _in_one_order(choice):
        yield from _whole(choice, bare)
        return
    sizes = [(source.name, len(source.array)) for source in bare.values()]
    if sizes:
        _require_one_length(sizes)
    size, done = sizes[0][1] if sizes else None, 0
    if not choice.sides and size is not None:
        step = max(_PIECE_CELLS // sum(max(source.array[:1].size, 1) for source in bare.values()), 1)
        for start in range(0, size, step):
            yield [], {role: source.slice(start, start + step) for role, source in bare.items()}
        return
    for side in choice.sides:
        side.roles.pop("id", None)
    streams = [side.table.pieces(_kinds(side), aliases=_aliases(side)) for side in choice.sides]
    for pieces in _in_step(streams, choice):
        start, done = done, done + len(pieces[0])
        if size is None or done <= size:
            yield pieces, {role: source.slice(start, done) for role, source in bare.items()}
    _require_one_length([(choice.sides[0].table.name, done), *sizes])


def _in_one_order(choice: ColumnAssignment) -> bool:
    """True if two files list the same ids in the same order, so that they can stream side by side."""
    keys = [Side(side.table, {"id": side.roles["id"]}) for side in choice.sides]
    streams = [side.table.pieces(_kinds(side), aliases=_aliases(side)) for side in keys]
    try:
        for pieces in _in_step(streams, choice):
            truth_ids, pred_ids = to_common_dtype(*map(_key, pieces, keys))
            if not truth_ids.equals(pred_ids):
                return False
    except InputError:
        return False  # Reading them whole names the ids.
    return True


def _in_step(streams: list[Iterator[Piece]], choice: ColumnAssignment) -> Iterable[list[Piece]]:
    """Pieces of equal length from one table or two."""
    held = [next(stream, None) for stream in streams]
    done = 0
    while len(pieces := [piece for piece in held if piece is not None]) == len(held):
        size = min(map(len, pieces))
        yield [piece.slice(0, size) for piece in pieces]
        done += size
        held = [
            piece.slice(size, len(piece)) if size < len(piece) else next(stream, None)
            for piece, stream in zip(pieces, streams, strict=True)
        ]
    sizes = [
        done + len(piece or ()) + sum(map(len, stream)) for piece, stream in zip(held, streams, strict=True)
    ]
    _require_as_many_rows(choice, sizes)
