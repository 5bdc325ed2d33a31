"""Delimited text and JSON Lines, a block of whole lines at a time."""

import codecs
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from jaeda.core.errors import InputError, quoted, warn
from jaeda.core.rows import Array
from jaeda.io.cells import decimal_shown_by
from jaeda.io.files import opened, read_bytes
from jaeda.io.layout import SPACES, BrokenQuotes, Record, is_number, layout_of, records
from jaeda.io.sources import Block, Source

BLOCK_BYTES = 1 << 25
_HEAD_BYTES = 1 << 16
_REFUSALS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*([eE][-+]?\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|합계|총계|계|合計):?", re.IGNORECASE)


class TextFile:
    """A file that can be read more than once, even if it is a pipe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held = None if path.is_file() else read_bytes(path)
        with self._opened() as stream:
            self.head = stream.read(_HEAD_BYTES) + stream.readline() + stream.readline()
            self.is_short = not stream.read(1)

    def _opened(self) -> AbstractContextManager[IO[bytes]]:
        return opened(self.path) if self._held is None else nullcontext(io.BytesIO(self._held))

    def blocks(self, skipped_lines: int, quotes: bool) -> Iterator[tuple[bytes, bool]]:
        """Whole lines, and whether they are the last. A block does not end inside quotes."""
        with self._opened() as stream:
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            for _ in range(skipped_lines):
                stream.readline()
            while True:
                block = stream.read(BLOCK_BYTES)
                if len(block) < BLOCK_BYTES:
                    yield block, True
                    return
                rest = [stream.readline()]
                inside = quotes and (count(block, '"') if b'"' in block else 0) + rest[0].count(b'"')
                while inside % 2 and rest[-1] and len(rest) < 10_000:  # A stray quote never closes.
                    rest.append(stream.readline())
                    inside += rest[-1].count(b'"')
                block = b"".join([block, *rest])
                yield block, False

    def decoded(self, block: bytes, first_line: int) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            line = first_line + block.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.path}, line {line}: the text is not UTF-8. Save the file as UTF-8."
            ) from None

    def place(self, lines: "Sequence[int] | Array", index: int) -> str:
        return f"{self.path}, line {lines[index]}" if index < len(lines) else str(self.path)


def count(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    codes, code = np.frombuffer(block, np.uint8), ord(character)
    return sum(
        int(np.count_nonzero(codes[at : at + (1 << 18)] == code)) for at in range(0, len(codes), 1 << 18)
    )


class Delimited(Source):
    is_text = True

    def __init__(self, file: TextFile, separator: str | None, decimal: str | None) -> None:
        if b"\n" not in file.head and b"\r" in file.head.rstrip(b"\r"):
            raise InputError(
                f"{file.path}: its lines end in a bare carriage return. Save it with LF or CRLF."
            )
        self._file, self._layout = file, layout_of(file.head, file.is_short, file.path, separator, decimal)
        self.names, self.has_header = self._layout.names, self._layout.has_header
        self.decimal = decimal
        if decimal is None and self._layout.separator != ",":
            self.decimal = decimal_shown_by(
                cell for row in self._layout.sample for cell in row if is_number(cell)
            )

    def holds_fractions(self, position: int) -> bool:
        cells = [row[position] for row in self._layout.sample if position < len(row)]
        return all(map(is_number, cells)) and any(map(_FRACTION.fullmatch, cells))

    def blocks(self, wanted: Mapping[int, bool], bounded: bool) -> Iterator[Block]:
        line = start = self._layout.skipped_lines + 1
        for block, is_last in self._file.blocks(self._layout.skipped_lines, quotes=True):
            if is_last and block.endswith((b"\n\n", b"\n\r\n")):
                block = block.rstrip(b"\r\n")
            may_be_totalled = is_last and line == start and self._ends_in_total(block)
            read = None if may_be_totalled else self._clean(block, wanted, line)
            columns, lines = read or self._untidy(block, wanted, line, may_be_totalled)
            yield Block(columns, len(lines), partial(self._file.place, lines))
            line += len(lines) if isinstance(lines, range) else count(block, "\n")

    def _ends_in_total(self, block: bytes) -> bool:
        last = block[-4096:].decode(errors="replace").rstrip().rpartition("\n")[2]
        return any(_TOTAL.fullmatch(cell.strip(' "')) for cell in last.split(self._layout.separator)[:2])

    def _clean(
        self, block: bytes, wanted: Mapping[int, bool], line: int
    ) -> tuple[dict[int, pl.Series], Any] | None:
        """The block through Polars, or None unless every row is plainly a row of the table."""
        separator, width = self._layout.separator, len(self.names)
        if len(separator.encode()) > 1 or (separator == SPACES and b"\t" in block) or not block:
            return None
        frame = None
        if self.decimal != "," and any(wanted.values()):
            frame = self._parsed(block, wanted)
        if frame is None:
            frame = self._parsed(block, dict.fromkeys(wanted, False))
        if frame is None or any(column.null_count() == frame.height for column in frame):
            return None
        if all(column.null_count() for column in frame) or self._has_strays(frame, sorted(wanted)):
            return None
        lines: Any = range(line, line + frame.height)
        separators = count(block, separator)
        if b'"' in block:
            if b' "' in block or (b'" ' in block[:_HEAD_BYTES] and separator != SPACES):
                return None
            if (
                separators != frame.height * (width - 1)
                or count(block, "\n") + (block[-1] != 10) != frame.height
            ):
                separators, lines = _outside_quotes(block, separator, line)
        if separators != frame.height * (width - 1) or len(lines) != frame.height:
            return None
        return dict(zip(sorted(wanted), frame.get_columns(), strict=True)), lines

    def _has_strays(self, frame: pl.DataFrame, positions: Sequence[int]) -> bool:
        """True if the header comes again, as in files joined end to end, or a row may be blank."""
        column = frame.to_series(0)
        if any(other.dtype != pl.String for other in frame):
            return False
        return bool((column == self.names[positions[0]]).any() or column.str.starts_with(" ").any())

    def _parsed(self, block: bytes, wanted: Mapping[int, bool]) -> pl.DataFrame | None:
        schema = {str(at): pl.Float64 if wanted.get(at) else pl.String for at in range(len(self.names))}
        with suppress(*_REFUSALS):
            return pl.read_csv(
                block,
                has_header=False,
                separator=self._layout.separator,
                schema=schema,
                columns=sorted(wanted),
            )
        return None

    def _untidy(
        self, block: bytes, wanted: Mapping[int, bool], line: int, may_be_totalled: bool
    ) -> tuple[dict[int, pl.Series], Any]:
        """The block a row at a time, leaving out what is not a row and naming what is broken."""
        text, path = self._file.decoded(block, line), self._file.path
        try:
            try:
                rows = list(self._rows(text, line, quotes=True))
            except BrokenQuotes:
                if self._layout.separator != "\t":
                    raise
                rows = list(self._rows(text, line, quotes=False))  # Many TSV files know no quoting.
        except BrokenQuotes as error:
            raise InputError(
                f"{path}, line {line + error.args[0]}: the quotes are broken ({error.args[1]})."
            ) from None
        if may_be_totalled and _is_total(rows):
            warn(f"{path}, line {line + rows.pop().line}: this row totals the others, so it is left out.")
        if len(self.names) == 1 and rows and rows[-1].line - rows[0].line >= len(rows):
            warn(
                f"{path} has one column, and its empty lines are skipped rather than read as missing values."
            )
        columns = {at: pl.Series([row.cells[at] or None for row in rows], dtype=pl.String) for at in wanted}
        return columns, np.array([row.line for row in rows], np.int64) + line

    def _rows(self, text: str, line: int, quotes: bool) -> Iterator[Record]:
        width = len(self.names)
        named = max(at + 1 for at, name in enumerate(self.names) if name or at == 0)
        for row in records(text, self._layout.separator, quotes=quotes):
            cells = row.cells
            if len(cells) != width:
                if cells[0].startswith("#"):
                    continue
                if len(cells) < named or any(cells[width:]):
                    raise self._ragged(line + row.line, cells)
                cells += [""] * (width - len(cells))
            if cells[0].removeprefix("\ufeff") != self.names[0] or cells[1:width] != self.names[1:]:
                yield row

    def _ragged(self, line: int, cells: Sequence[str]) -> InputError:
        separator = self._layout.separator
        hint = " Quote any value that holds the separator, or name another with --separator."
        return InputError(
            f"{self._file.path}, line {line}: the row has {len(cells)} cells, but the table has "
            f"{len(self.names)} columns: "
            f"{quoted(separator.join(cells))}.{hint * (len(cells) > len(self.names))}"
        )


def _outside_quotes(block: bytes, separator: str, line: int) -> tuple[int, Array]:
    """How many separators are outside quotes, and the line on which each row begins."""
    codes = np.frombuffer(block, np.uint8)
    outside = ~np.logical_xor.accumulate(codes == ord('"'))
    ends = np.flatnonzero(codes[:-1] == ord("\n"))
    lines = np.concatenate([[0], np.flatnonzero(outside[ends]) + 1]) + line
    return int(np.count_nonzero((codes == ord(separator)) & outside)), lines


def _is_total(rows: Sequence[Record]) -> bool:
    """True if the last row, which calls itself a total, does hold the sum of a column."""
    for *cells, total in zip(*(row.cells for row in rows), strict=False) if len(rows) > 2 else ():
        with suppress(ValueError):
            added = sum(float(cell.replace(",", ".") or 0) for cell in cells)
            if added and abs(added - float(total.replace(",", "."))) <= 1e-3 * abs(added):
                return True
    return False


class JsonLines(Source):
    is_text = True
    decimal = "."

    def __init__(self, file: TextFile) -> None:
        self._file = file
        head = file.head.removeprefix(codecs.BOM_UTF8)
        self._sample = [row for _, row in self._objects(head, 1)]
        self.names = list(dict.fromkeys(key for row in self._sample for key in row))

    def _objects(self, block: bytes, first_line: int) -> Iterator[tuple[int, dict[str, Any]]]:
        import json  # Unlike stricter parsers it takes the NaN that Python writes, so a message can name it.

        for line, text in enumerate(self._file.decoded(block, first_line).split("\n"), first_line):
            if text.strip():
                try:
                    row = json.loads(text)
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", "it is too deep or too long")
                    raise InputError(f"{self._file.path}, line {line}: not valid JSON ({cause}).") from None
                if not isinstance(row, dict):
                    raise InputError(f"{self._file.path}, line {line}: {quoted(row)} is not a JSON object.")
                yield line, row

    def _values(self, position: int) -> list[Any]:
        return [value for row in self._sample if (value := row.get(self.names[position])) is not None]

    def holds_fractions(self, position: int) -> bool:
        values = self._values(position)
        return all(type(v) in (int, float) for v in values) and any(
            type(v) is float and v % 1 for v in values
        )

    def blocks(self, wanted: Mapping[int, bool], bounded: bool) -> Iterator[Block]:
        lists = {at for at in wanted if any(isinstance(value, list) for value in self._values(at))}
        schema: dict[str, Any] = {
            self.names[at]: pl.List(pl.Float64) if at in lists else pl.Float64 if is_numeric else pl.String
            for at, is_numeric in wanted.items()
        }
        line = 1
        for block, _ in self._file.blocks(0, quotes=False):
            frame, newlines = None, count(block, "\n")
            with suppress(*_REFUSALS):
                frame = pl.read_ndjson(block, schema=schema)
            if frame is not None and frame.height == newlines + (not block.endswith(b"\n")):
                columns, lines = (
                    dict(zip(wanted, frame.get_columns(), strict=True)),
                    range(line, line + frame.height),
                )
                yield Block(columns, frame.height, partial(self._file.place, lines))
            else:
                yield self._untidy(block, line, wanted, lists)
            line += newlines

    def _untidy(self, block: bytes, line: int, wanted: Mapping[int, bool], lists: set[int]) -> Block:
        rows = list(self._objects(block, line))
        columns = {}
        for at in wanted:
            values = [row.get(self.names[at]) for _, row in rows]
            if at in lists:
                listed = [
                    v if v is None else list(map(_as_cell, v if isinstance(v, list) else [v])) for v in values
                ]
                columns[at] = pl.Series(listed, dtype=pl.List(pl.String))
            else:
                columns[at] = pl.Series(list(map(_as_cell, values)), dtype=pl.String)
        return Block(columns, len(rows), partial(self._file.place, [number for number, _ in rows]))


def _as_cell(value: Any) -> str | None:
    if value is None or value != value:
        return None
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode(errors="backslashreplace").decode()
