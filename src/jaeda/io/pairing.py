"""Pairs the rows of the truth with those of the prediction, whole or a piece at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from jaeda.core.arrays import Place
from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.ids import Ids, repeats_in, some_ids
from jaeda.core.rows import Array, Column
from jaeda.io.assignment import ColumnAssignment
from jaeda.io.sides import Side, pair, require_as_many
from jaeda.io.table_sides import ArraySource, key_of, pieces_of, read_side, side_of
from jaeda.io.tables import Piece, to_common_dtype

_PIECE_CELLS = 1 << 23
_BY_POSITION = " To pair rows by position instead, give --id none."


class PairedRows(NamedTuple):
    values: dict[str, tuple[object, Place]]
    """Each role's values, in the order of the truth."""

    ids: "Ids | None" = None
    missing: "Array | None" = None
    """The rows that the prediction's table has no values for."""


def paired_rows(
    assignment: ColumnAssignment, arrays: Mapping[str, ArraySource], allows_missing: bool, in_pieces: bool
) -> Iterator[PairedRows]:
    """`arrays` are the roles that come from no table. They follow the order of the first table."""
    tables = assignment.tables
    has_values = any(kind == "value" for each in tables for kind, _ in each.roles.values())
    if len(tables) == 2 and not assignment.has_ids and _in_one_order(assignment):
        for each in tables:
            del each.roles["id"]
    if in_pieces and not has_values and not any("id" in each.roles for each in tables):
        yield from _streamed(assignment, arrays)
    elif not tables:
        yield PairedRows({role: (source.values, source.place()) for role, source in arrays.items()})
    else:
        yield from _whole(assignment, arrays, allows_missing)


def _whole(
    assignment: ColumnAssignment, arrays: Mapping[str, ArraySource], allows_missing: bool
) -> Iterator[PairedRows]:
    sides, missing = [read_side(each) for each in assignment.tables], None
    values = {role: (source.values, source.place()) for role, source in arrays.items()}
    for source in arrays.values():
        require_as_many(sides[0].name, sides[0].size, source.reading.source, len(source))
    keyed = [side for side in sides if side.ids is not None]
    if len(keyed) < 2:
        _require_as_many_rows(assignment, [side.size for side in sides])
        if keyed and assignment.ids_are_found and assignment.truth is not assignment.pred:
            warn(f"Only {keyed[0].name} has ids, so the rows are paired in order.")
            if not (assignment.truth and "id" in assignment.truth.roles):
                keyed = []  # The truth names the units, so that every system has the same names.
    elif not assignment.has_ids:
        _refuse_repeats(assignment, sides)
    if keyed and keyed[0].ids is not None and len(repeats_in(keyed[0].ids)[1]):
        # Whatever follows these rows by position must agree in a repeat too, and loses it too.
        following: dict[str, Column] = {role: source.array for role, source in arrays.items()}
        following |= {r: c for side in sides if len(keyed) == 1 for r, c in side.values.items()}
        first = replace(keyed[0], values={**keyed[0].values, **following}).distinct()
        keyed[0], sides, values = first, [first, *keyed[1:]], {}
    if len(keyed) == 2:
        advice = "" if assignment.has_ids else _BY_POSITION
        if allows_missing:
            truth, pred, missing, _ = pair(keyed[0], keyed[1], missing="allow", extra="warn", advice=advice)
        else:
            truth, pred, _, _ = pair(keyed[0], keyed[1], advice=advice)
        sides = [truth, pred]
    values |= {role: (column, side.place) for side in sides for role, column in side.values.items()}
    if sides[0].size:
        yield PairedRows(values, keyed[0].ids if keyed and assignment.has_ids else None, missing)


def _refuse_repeats(assignment: ColumnAssignment, sides: Sequence[Side]) -> None:
    """A key that nobody named is no licence to drop rows."""
    key = listing(assignment.tables[0].names("id"))
    for side in sides:
        assert side.ids is not None
        if len(later := repeats_in(side.ids)[1]):
            raise InputError(
                f"{side.place(int(later[0]))}: the files differ in {key}, "
                f"which cannot join them since {some_ids(side.ids, later[:1])} is repeated. Name the id with "
                f"--id.{_BY_POSITION}"
            )


def _require_as_many_rows(assignment: ColumnAssignment, sizes: Sequence[int]) -> None:
    if min(sizes) == max(sizes):
        return
    tables = [each.table for each in assignment.tables]
    short, long = tables if sizes[0] < sizes[1] else tables[::-1]
    advice = ""
    if max(sizes) - min(sizes) == 1 and short.has_header and short.header_in_doubt:
        advice = f" {quoted(short.names[0])} is read as a header. If it is a value, " + (
            "add a header above it." if long.has_header else "give --no-header."
        )
    elif long.source.format == "lines" and "" in (
        lines := [text.strip() for text in long.values(["text"])[0][0]]
    ):
        advice = f" An empty line, such as line {lines.index('') + 1} of {long.name}, counts too."
    elif all(len(each.table.names) > len(each.used()) for each in assignment.tables):
        advice = " If the rows have ids, name them with --id A=B."
    noun = "lines" if long.source.format == "lines" else "rows"
    require_as_many(tables[0].name, sizes[0], tables[1].name, sizes[1], advice, noun)


def _streamed(assignment: ColumnAssignment, arrays: Mapping[str, ArraySource]) -> Iterator[PairedRows]:
    def sliced(start: int, stop: int) -> dict[str, tuple[object, Place]]:
        return {role: (source.slice(start, stop), source.place(start)) for role, source in arrays.items()}

    tables, sources, done = assignment.tables, list(arrays.values()), 0
    for source in sources[1:]:
        require_as_many(sources[0].reading.source, len(sources[0]), source.reading.source, len(source))
    if not tables:
        step = max(_PIECE_CELLS // sum(max(source.array[:1].size, 1) for source in sources), 1)
        yield from (PairedRows(sliced(start, start + step)) for start in range(0, len(sources[0]), step))
        return
    for pieces in _in_step([pieces_of(each, list(each.roles)) for each in tables], assignment):
        start, done = done, done + len(pieces[0])
        if not sources or done <= len(sources[0]):
            sides = map(side_of, tables, pieces)
            own = {role: (column, side.place) for side in sides for role, column in side.values.items()}
            yield PairedRows({**own, **sliced(start, done)})
    for source in sources[:1]:
        require_as_many(tables[0].table.name, done, source.reading.source, len(source))


def _in_one_order(assignment: ColumnAssignment) -> bool:
    """True if two tables list the same ids in the same order, so that they can stream side by side."""
    tables = assignment.tables
    if not all("id" in each.roles for each in tables):
        return False
    try:
        for pieces in _in_step([pieces_of(each, ["id"]) for each in tables], assignment):
            truth_ids, pred_ids = to_common_dtype(*map(key_of, tables, pieces))
            if not truth_ids.equals(pred_ids):
                return False
    except InputError:
        return False  # Reading them whole names the ids.
    return True


def _in_step(streams: list[Iterator[Piece]], assignment: ColumnAssignment) -> Iterable[list[Piece]]:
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
    _require_as_many_rows(assignment, sizes)
