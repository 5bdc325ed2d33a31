"""The one table reader: CSV, TSV, Parquet and JSON Lines, gzipped or not, and frames in memory.

    table = open_table(path_or_frame, "the truth", inputs.keywords)    # reads the header only
    user = table.column(given) if given else table.usual("user_id", "user")   # or InputError, with a hint
    grade = table.find("grade", "relevance")                           # or None
    piece = table.read({user: "id", "score": "number"})                # only these columns
    piece[user]                   # a Polars series; `piece.frame` has them all, under the names you gave
    piece.numbers("score")        # NumPy; `piece.labels(user)` gives what `as_labels` does
    piece.place(7)                # "run.csv, line 9", for your own messages
    for piece in table.pieces({...}): ...                              # the same, in bounded memory
    left, right = to_common_dtype(truth[user], run[user])              # ids of two tables, in one type

Names match in any letter case, and spaces, hyphens and underscores count alike. The kinds of column are:

    number   finite numbers. Text becomes Float64; Parquet and frames keep their type. Lists become an Array.
    id       Int64 if every value is a plain integer, else String. 007 stays "007".
    label    the same, but it may also be Boolean or Float64.
    text     always String.

A null is an error that names the file and line, unless the column is listed as `nullable`. Add
`FILE_KEYWORDS` (--separator, --decimal) to a task that reads tables. A task whose unit is a row should use
`jaeda.io.examples`, which also pairs truth and prediction. Importing this module does not load Polars.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from jaeda.core.arrays import Place, as_labels, library_of
from jaeda.core.errors import InputError, listing, nearest, quoted
from jaeda.core.inputs import Keyword
from jaeda.core.progress import track
from jaeda.core.rows import Array, Coded
from jaeda.io.json import read_json
from jaeda.io.open import read_bytes, suffix_of

if TYPE_CHECKING:
    import polars as pl

    from jaeda.io.sources import Source

Kind: TypeAlias = Literal["number", "id", "label", "text"]

ROW_NUMBERS = ("", "unnamed:_0", "index", "_index_level_0_")
"""What pandas and R call the column that they add, as `folded` spells it."""

FILE_KEYWORDS = (
    Keyword(
        "separator", "What parts the cells of a text table, such as ';' or tab. Found if not given.", "text"
    ),
    Keyword("decimal", "The decimal mark of a text table. Found if not given.", "text", choices=(".", ",")),
)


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

    def __init__(self, source: "Source", name: str) -> None:
        self.name, self.names, self.has_header = name, source.names, source.has_header
        self.header_in_doubt, self._source = source.header_in_doubt, source

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of these columns that it has."""
        for name in names:
            found = [own for own in self.names if own == name] or [
                own for own in self.names if folded(own) == folded(name)
            ]
            if len(found) > 1:
                raise InputError(
                    f"{self.name} has more than one column named {quoted(name)}: {listing(found)}."
                )
            if found:
                return found[0]
        return None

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
        starts, places = [0, *accumulate(map(len, pieces[:-1]))], [piece.place for piece in pieces]

        def place(index: int) -> str:
            at = bisect_right(starts, index) - 1
            return places[at](index - starts[at])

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

        positions = {name: self.names.index(self.column(aliases.get(name, name))) for name in kinds}
        for columns, place in TableConversion(self._source, self.name, kinds, positions, bounded).blocks(
            nullable
        ):
            yield Piece(pl.DataFrame(columns), place)


def folded(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def is_id_name(name: str) -> bool:
    return folded(name) == "id" or folded(name).endswith("_id") or bool(re.search(r"(.Id|[a-z]ID)$", name))


def is_table(value: Any) -> bool:
    """True for data that has named columns, and for the path of any file but a .npy one."""
    if isinstance(value, Path):
        return suffix_of(value) != ".npy"
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Mapping)
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return isinstance(value, Mapping) or hasattr(type(value), "columns")


def open_table(
    source: Any, name: str = "the table", keywords: Mapping[str, Any] | None = None
) -> TableReader:
    """`name` is for data in memory; a file goes by its path. `keywords` may hold `FILE_KEYWORDS`."""
    from jaeda.io.sources import Lazy, Memory

    if isinstance(source, Path):
        keywords = keywords or {}
        return TableReader(_file(source, keywords.get("separator"), keywords.get("decimal")), str(source))
    if not is_table(source):
        raise InputError(f"Expected a table with named columns for {name}, not a {type(source).__name__}.")
    is_lazy = library_of(source) == "polars" and hasattr(source, "collect")
    return TableReader(Lazy(source, name) if is_lazy else Memory(source, name), name)


def _file(path: Path, separator: str | None, decimal: str | None) -> "Source":
    from jaeda.io.csv.delimited import Delimited
    from jaeda.io.json_lines import JsonLines
    from jaeda.io.sources import Lazy, Memory
    from jaeda.io.text_file import TextFile

    suffix = suffix_of(path)
    if path.is_dir() and next(path.rglob("*.parquet"), None):
        return Lazy(path, str(path))
    file = TextFile(path)
    if file.head.startswith(b"PAR1\x15") or suffix in (".parquet", ".pq"):
        zipped = path.suffix.lower() == ".gz"
        return Lazy(file.held or (read_bytes(path) if zipped else path), str(path))
    if file.head.startswith(b"\x93NUMPY"):
        raise InputError(f"{path} is a NumPy array, which has no named columns.")
    opening = file.head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not opening:
        raise InputError(f"{path} is empty.")
    first_line, _, more = opening.rstrip().partition(b"\n")
    if first_line.startswith(b"{") and (suffix != ".json" or (more and first_line.rstrip().endswith(b"}"))):
        return JsonLines(file)
    if suffix in (".json", ".jsonl", ".ndjson") and first_line.startswith((b"[", b"{")):
        if not is_table(content := read_json(path)):
            raise InputError(f"{path} is not a table: it holds neither records nor named columns.")
        return Memory(content, str(path))
    if suffix in (".json", ".jsonl", ".ndjson"):
        return JsonLines(file)  # It names the line that is not JSON.
    return Delimited(file, separator, decimal)


def to_common_dtype(*ids: "pl.Series") -> Sequence["pl.Series"]:
    """Id columns of several tables in one type: as text, unless all are integers. 7 equals "7", not "007"."""
    import polars as pl

    return ids if len({column.dtype for column in ids}) < 2 else [column.cast(pl.String) for column in ids]
