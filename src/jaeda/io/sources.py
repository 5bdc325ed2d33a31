"""Where a table's cells come from, and the sources that hold Python's own objects. These need no Polars."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from jaeda.core.arrays import Place
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.core.rows import Array

if TYPE_CHECKING:
    import polars as pl

Kind: TypeAlias = Literal["number", "id", "label", "text", "value"]

SAMPLE_ROWS = 200


class Block(NamedTuple):
    """Some rows, not yet converted."""

    columns: "dict[int, pl.Series]"
    """By their position in the table."""

    size: int
    place: Place


class ValueBlock(NamedTuple):
    """Some rows with their cells as they are: texts, numbers, lists or dicts."""

    columns: list[list[Any]]
    place: Place


class Source:
    """A format gives `values`, and may also give `blocks` in a faster way."""

    names: list[str]
    format: str
    has_header = True
    is_text = False
    """True if the types of ids and labels follow from how they are spelled."""

    has_types = True
    """False if `values` gives even numbers as text."""

    is_fixed = False
    """True if the format itself says what its columns are: "text", and perhaps "id"."""

    header_in_doubt = False
    """True for a lone column whose first line could as well be a value as a name."""

    settled: Sequence[str] = ()
    """Columns that have served already, and so are candidates for no role."""

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        """At least one block. A record that lacks a key is an error if `required`, and else gives None."""
        raise NotImplementedError

    def sample(self, position: int) -> list[Any]:
        """A column's first cells, without the empty ones."""
        cells = next(self.values([position], False)).columns[0][:SAMPLE_ROWS]
        return [cell for cell in cells if cell is not None]

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        """A text file may already parse the columns whose kind allows it."""
        from jaeda.io.series import as_series, as_text_series

        for columns, place in self.values(list(wanted), False):
            made = {
                at: as_text_series(cells) if self.is_text else as_series(cells, self.names[at])
                for at, cells in zip(wanted, columns, strict=True)
            }
            yield Block(made, len(columns[0]), place)

    def decimal_of(self, positions: Sequence[int]) -> str | None:
        """The decimal mark of these columns of numbers, if a text file's first rows show it."""
        is_typed = self.is_text and not any(isinstance(v, str) for at in positions for v in self.sample(at))
        return "." if is_typed else None

    def holds_fractions(self, position: int) -> bool:
        """True if a text file's first rows show that the column is scores rather than labels."""
        cells = self.sample(position) if self.is_text else []
        return all(type(cell) in (int, float) for cell in cells) and any(cell % 1 for cell in cells)


def indexed(name: str) -> Place:
    return lambda index: f"{name}, index {index}"


def on_lines(name: object, lines: "Sequence[int] | Array") -> Place:
    return lambda index: f"{name}, line {lines[index]}" if index < len(lines) else str(name)


class FixedColumns(Source):
    """Lines, keyed text, or a mapping from id."""

    is_fixed = True

    def __init__(self, format: str, columns: Mapping[str, list[Any]], place: Place) -> None:
        self.format, self.names, self._columns, self._place = format, list(columns), columns, place

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        yield ValueBlock([self._columns[self.names[at]] for at in positions], self._place)


class Records(Source):
    """A list of dicts."""

    def __init__(self, format: str, records: Sequence[Any], place: Place) -> None:
        require_records(records, place)
        self.format, self._records, self._place = format, records, place
        self._keys = list(dict.fromkeys(chain.from_iterable(records)))
        self.names = list(map(str, self._keys))

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        yield fields_of(self._records, [self._keys[at] for at in positions], self._place, required)

    def sample(self, position: int) -> list[Any]:
        cells = (record.get(self._keys[position]) for record in self._records[:SAMPLE_ROWS])
        return [cell for cell in cells if cell is not None]


def require_records(records: Sequence[object], place: Place) -> None:
    for index, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise InputError(f"{place(index)}: {quoted(record)} is not a record with named fields.")


def fields_of(
    records: Sequence[Mapping[Any, Any]], keys: Sequence[object], place: Place, required: bool
) -> ValueBlock:
    columns = [[record.get(key) for record in records] for key in keys]
    for key in keys if required else ():
        if (odd := next((i for i, record in enumerate(records) if key not in record), None)) is not None:
            hint = nearest(str(key), map(str, records[odd]))
            raise InputError(f"{place(odd)}: there is no key {quoted(key)}. {hint}")
    return ValueBlock(columns, place)


def end_to_end(places: Sequence[Place], sizes: Sequence[int]) -> Place:
    starts = [0, *accumulate(sizes[:-1])]

    def place(index: int) -> str:
        at = bisect_right(starts, index) - 1
        return places[at](index - starts[at])

    return place


def all_values(source: Source, positions: Sequence[int], required: bool) -> ValueBlock:
    blocks = list(source.values(positions, required))
    if len(blocks) == 1:
        return blocks[0]
    columns = [list(chain(*parts)) for parts in zip(*(block.columns for block in blocks), strict=True)]
    return ValueBlock(columns, end_to_end([b.place for b in blocks], [len(b.columns[0]) for b in blocks]))
