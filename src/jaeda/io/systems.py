"""One table that holds several systems, with a column that says whose each row is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaeda.core.arrays import Place
from jaeda.core.errors import InputError, quoted
from jaeda.core.ids import canonical, places_in, repeats_in
from jaeda.core.rows import Array, take
from jaeda.io.names import is_key_name
from jaeda.io.sources import Block, Kind, Source, ValueBlock, all_values, end_to_end
from jaeda.io.table_formats import Keywords
from jaeda.io.tables import TableReader, is_table, open_table


def split_systems(source: object, column: str, keywords: Keywords) -> dict[str, TableReader]:
    """Each system's rows as a table of its own, in the order in which the systems first appear."""
    if not is_table(source):
        raise InputError(f"--system names the column {quoted(column)}, but the input is not a table.")
    table = open_table(source, "the table", keywords)
    column = table.column(column)
    keys = [] if "id_column" in keywords else [n for n in table.names if n != column and is_key_name(n)]
    frame = table.read(dict.fromkeys([column, *keys], "text"), nullable=keys).frame
    groups = frame.select(column).rename({column: "system"}).with_row_index("row")
    rows = dict(groups.group_by("system", maintain_order=True).agg("row").iter_rows())
    if not rows:
        raise InputError(f"{table.name} has a header but no rows.")
    chosen = [np.array(each) for each in rows.values()]
    if keys:
        chosen = _in_one_order(list(map(repr, frame.select(keys).iter_rows())), chosen)
    shared = _SharedCells(table)
    return {
        str(system): TableReader(_SystemRows(shared, each, column), table.name)
        for system, each in zip(rows, chosen, strict=True)
    }


def _in_one_order(keys: list[str], chosen: list[Array]) -> list[Array]:
    """Without --id, systems pair by position, so those that have the first one's ids follow its order."""
    ids = canonical(keys, "the id")
    first, ordered = take(ids, chosen[0]), []
    for rows in chosen:
        own = take(ids, rows)
        order = places_in(own, first)
        fits = len(rows) == len(first) and not len(repeats_in(first)[1]) and order.min() >= 0
        ordered.append(rows[order] if fits else rows)
    return ordered


class _SharedCells:
    """Reads each choice of columns once for all the systems."""

    def __init__(self, table: TableReader) -> None:
        self.source = table.source
        self._blocks: dict[object, Block] = {}
        self._values: dict[object, ValueBlock] = {}

    def block(self, wanted: Mapping[int, Kind]) -> Block:
        import polars as pl

        if (key := tuple(wanted.items())) not in self._blocks:
            blocks = list(self.source.blocks(wanted, False))
            frames = [pl.DataFrame({str(at): block.columns[at] for at in wanted}) for block in blocks]
            frame = pl.concat(frames, how="vertical_relaxed")
            place = end_to_end([block.place for block in blocks], [block.size for block in blocks])
            self._blocks[key] = Block(dict(zip(wanted, frame, strict=True)), frame.height, place)
        return self._blocks[key]

    def values(self, positions: Sequence[int], required: bool) -> ValueBlock:
        if (key := (*positions, required)) not in self._values:
            self._values[key] = all_values(self.source, positions, required)
        return self._values[key]


class _SystemRows(Source):
    def __init__(self, shared: _SharedCells, rows: Array, column: str) -> None:
        self._shared, self._rows, self.settled = shared, rows, (column,)
        for name in ("names", "format", "has_header", "is_text", "has_types"):
            setattr(self, name, getattr(shared.source, name))

    def _placed(self, place: Place) -> Place:
        return lambda index: place(int(self._rows[index]))

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        columns, _, place = self._shared.block(wanted)
        yield Block(
            {at: cells[self._rows] for at, cells in columns.items()}, len(self._rows), self._placed(place)
        )

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        columns, place = self._shared.values(positions, required)
        yield ValueBlock(
            [[cells[row] for row in self._rows.tolist()] for cells in columns], self._placed(place)
        )

    def sample(self, position: int) -> list[Any]:
        return self._shared.source.sample(position)

    def decimal_of(self, positions: Sequence[int]) -> str | None:
        return self._shared.source.decimal_of(positions)

    def holds_fractions(self, position: int) -> bool:
        return self._shared.source.holds_fractions(position)
