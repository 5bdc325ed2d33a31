"""The one table reader, for files of every format and for frames in memory.

    table = open_table(path_or_frame, "the truth", inputs.keywords)    # reads the header only
    user = table.column(given) if given else table.usual("user_id", "user")   # or InputError, with a hint
    grade = table.find("grade", "labels.grade")                        # or None
    piece = table.read({user: "id", "score": "number"})                # only these columns
    piece[user]                   # a Polars series; `piece.frame` has them all, under the names you gave
    piece.numbers("score")        # NumPy; `piece.labels(user)` gives what `as_labels` does
    piece.place(7)                # "run.csv, line 9", for your own messages
    for piece in table.pieces({...}): ...                              # the same, in bounded memory
    (texts,), place = table.values(["text"])                           # cells as they are, lists included

Names match in any letter case, and spaces, hyphens and underscores count alike. The kinds of column are:

    number   finite numbers. Text becomes Float64; Parquet and frames keep their type. Lists become an Array.
    id       Int64 if every value is a plain integer, else String. 007 stays "007".
    label    the same, but it may also be Boolean or Float64.
    text     always String, without padding and in NFC.

A null is an error that names the file and line, unless the column is listed as `nullable`. Add
`FILE_KEYWORDS` to a task that reads tables. A task whose unit is a row should use `jaeda.io.examples`,
which also pairs truth and prediction. Importing this module does not load Polars.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaeda.core.arrays import Place, as_labels, library_of
from jaeda.core.errors import InputError, listing, nearest, quoted
from jaeda.core.file_scope import reading_files
from jaeda.core.forks import require_polars_threads
from jaeda.core.progress import track
from jaeda.core.reading import SideReading
from jaeda.core.rows import Array, Coded
from jaeda.io.arrays import NPY
from jaeda.io.formats import Head, format_of
from jaeda.io.names import folded
from jaeda.io.nested import NestedColumns
from jaeda.io.sources import Kind, Records, Source, ValueBlock, all_values, end_to_end, indexed
from jaeda.io.table_formats import TABLE_FORMATS, Keywords, TableFormat

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Piece:
    """Some or all rows of the wanted columns."""

    frame: "pl.DataFrame"
    place: Place
    """Where a row is, such as "a.csv, line 9", "a.parquet, row 8" or "the truth, index 7"."""

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, name: str) -> "pl.Series":
        return self.frame.get_column(name)

    def numbers(self, name: str) -> Array:
        """Read-only. A column of lists has two dimensions."""
        return self[name].to_numpy()

    def labels(self, name: str) -> "Array | Coded":
        return as_labels(self[name], f"the column {quoted(name)}", place=self.place)

    def take(self, rows: Array) -> "Piece":
        return Piece(self.frame[rows], lambda index: self.place(int(rows[index])))

    def slice(self, start: int, stop: int) -> "Piece":
        return Piece(self.frame[start:stop], lambda index: self.place(start + index))


class TableReader:
    """An open table. `name` is what messages call it, and `names` are its columns as it spells them."""

    def __init__(self, source: Source, name: str) -> None:
        self.source, self.name, self.names = source, name, source.names
        self.has_header, self.header_in_doubt = source.has_header, source.header_in_doubt
        self._nested = NestedColumns(source)

    def reading(self, columns: Mapping[str, Sequence[str]]) -> SideReading:
        """`columns` are those that each role was read from."""
        named = (
            {} if self.source.is_fixed else {role: tuple(names) for role, names in columns.items() if names}
        )
        return SideReading(self.name, self.source.format, named)

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of these columns that it has."""
        for name in names:
            found = [own for own in self._nested.names if own == name] or [
                own for own in self.names if folded(own) == folded(name)
            ]
            if len(found) > 1:
                raise InputError(
                    f"{self.name} has more than one column named {quoted(name)}: {listing(found)}."
                )
            if found := found or self._by_place(name):
                return found[0]
        return None

    def _by_place(self, name: str) -> list[str]:
        """A nested key; or a column by its number, in a format that gives them names but has no header."""
        parts = name.split(".")
        for depth in range(len(parts) - 1, 0, -1):
            outer = self.find(".".join(parts[:depth]))
            if outer is not None and self._nested.add(name, outer, parts[depth:]):
                return [name]
        numbered = enumerate(() if self.has_header else self.names, 1)
        return [own for number, own in numbered if folded(name) == f"column_{number}"]

    def _located(self, names: Sequence[str]) -> tuple[Source, list[int]]:
        positions = [self._nested.names.index(own) for own in list(map(self.column, names))]
        return self._nested if max(positions) >= len(self.names) else self.source, positions

    def sample(self, name: str) -> list[Any]:
        """A column's first cells as they are, without the empty ones."""
        source, (position,) = self._located([name])
        return source.sample(position)

    def values(self, names: Sequence[str]) -> ValueBlock:
        """Every cell of these columns as it is: text is not tidied, and lists and dicts stay whole."""
        return all_values(*self._located(names), required=True)

    def column(self, name: str) -> str:
        """The table's own spelling of a column that it must have."""
        if (found := self.find(name)) is None:
            raise InputError(f"There is no column {quoted(name)} in {self.name}. {self._hint(name)}")
        return found

    def usual(self, *names: str, flag: str | None = None) -> str:
        """A column that goes by one of several names. The error mentions `flag`, such as "--user"."""
        if (found := self.find(*names)) is None:
            advice = f" Name it with {flag}." if flag else ""
            raise InputError(
                f"There is no column {quoted(names[0])} in {self.name}.{advice} {self._hint(names[0])}"
            )
        return found

    def _hint(self, name: str) -> str:
        headless = "" if self.has_header else "Its first row is data, not a header. "
        return headless + nearest(name, filter(None, self.names))

    def read(
        self,
        kinds: Mapping[str, Kind],
        nullable: Collection[str] = (),
        aliases: Mapping[str, str] | None = None,
    ) -> Piece:
        """Every row; there may be none. `aliases` gives the table's column for a name of your own."""
        import polars as pl

        pieces = list(self._pieces(kinds, nullable, aliases or {}, bounded=False))
        pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
        if len(pieces) == 1:
            return pieces[0]
        place = end_to_end([piece.place for piece in pieces], list(map(len, pieces)))
        try:
            return Piece(pl.concat([piece.frame for piece in pieces]), place)
        except pl.exceptions.PolarsError:
            raise InputError(f"The lists in {self.name} are not all of one length.") from None

    def pieces(
        self,
        kinds: Mapping[str, Kind],
        nullable: Collection[str] = (),
        aliases: Mapping[str, str] | None = None,
    ) -> Iterator[Piece]:
        """The rows in order, a few million cells at a time. A column has one type in every piece."""
        pieces = self._pieces(kinds, nullable, aliases or {}, bounded=True)
        return (piece for piece in track(pieces, f"Reading {self.name}") if len(piece))

    def _pieces(
        self, kinds: Mapping[str, Kind], nullable: Collection[str], aliases: Mapping[str, str], bounded: bool
    ) -> Iterator[Piece]:
        import polars as pl

        from jaeda.io.converting import TableConversion

        source, positions = self._located([aliases.get(name, name) for name in kinds])
        if self.source.format == "jsonl":
            require_polars_threads(f"read {self.name}")
        conversion = TableConversion(
            source, self.name, kinds, dict(zip(kinds, positions, strict=True)), bounded
        )
        for columns, place in conversion.blocks(nullable):
            yield Piece(pl.DataFrame(columns), place)


def is_table(value: object) -> bool:
    """True for data that has named columns, and for the path of any file but a NumPy array."""
    if isinstance(value, Path):
        return not NPY.holds(Head(value))
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    is_frame = hasattr(type(value), "columns") or hasattr(type(value), "column_names")
    return is_frame or isinstance(value, Mapping | TableReader)


def open_table(
    source: Any,
    name: str = "the table",
    keywords: Keywords | None = None,
    formats: Sequence[TableFormat] = TABLE_FORMATS,
) -> TableReader:
    """`name` is for data in memory; a file goes by its path. `keywords` may hold `FILE_KEYWORDS`."""
    if isinstance(source, TableReader):
        return source
    if isinstance(source, Path):
        keywords = keywords or {}
        with reading_files():
            found = format_of(source, formats, keywords.get("format"))
            if found.name in ("csv", "parquet"):
                require_polars_threads(f"read {source}")
            table = TableReader(found.read(source, keywords), str(source))
        if not table.names:
            raise InputError(f"{source} is empty.")
        return table
    if not is_table(source):
        raise InputError(f"Expected a table with named columns for {name}, not a {type(source).__name__}.")
    if isinstance(source, list | tuple):
        return TableReader(Records("records", source, indexed(name)), name)
    from jaeda.io.frames import Lazy, Memory

    is_lazy = library_of(source) == "polars" and hasattr(source, "collect")
    if is_lazy:
        require_polars_threads("collect a lazy frame")
    return TableReader(Lazy(source, name) if is_lazy else Memory(source, name), name)


def first_rows(table: TableReader, names: Sequence[str]) -> Piece | None:
    aliases = {str(at): name for at, name in enumerate(names)}  # Polars renames a column that has no name.
    with suppress(InputError):  # These columns are not in use, so they may hold anything.
        return next(table.pieces(dict.fromkeys(aliases, "text"), aliases, aliases), None)
    return None


def to_common_dtype(*ids: "pl.Series") -> Sequence["pl.Series"]:
    """Id columns of several tables in one type: as text, unless all are integers. 7 equals "7", not "007"."""
    import polars as pl

    return ids if len({column.dtype for column in ids}) < 2 else [column.cast(pl.String) for column in ids]
