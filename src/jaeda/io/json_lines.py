"""JSON Lines as a table: an object a line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from jaeda.core.arrays import Place
from jaeda.io.json import parse_json_lines
from jaeda.io.open import decoded
from jaeda.io.sources import Block, Kind, Source, ValueBlock, fields_of, on_lines, require_records
from jaeda.io.text_file import TextFile, count


class JsonLines(Source):
    format, is_text = "jsonl", True

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._sample, _ = self._records(file.head, 1)
        self.names = list(dict.fromkeys(chain.from_iterable(self._sample)))

    def _records(self, block: bytes, first_line: int) -> tuple[list[dict[str, Any]], Place]:
        path = self._file.path
        numbered = list(parse_json_lines(decoded(block, path, first_line).split("\n"), path, first_line))
        records, place = [record for _, record in numbered], on_lines(path, [line for line, _ in numbered])
        require_records(records, place)
        return records, place

    def _numbered_blocks(self) -> Iterator[tuple[bytes, range]]:
        line = 1
        for block, _ in self._file.blocks(0, quotes=False):
            lines = range(line, line + count(block, "\n") + (not block.endswith(b"\n")))
            yield block, lines
            line = lines.stop

    def sample(self, position: int) -> list[Any]:
        return [value for row in self._sample if (value := row.get(self.names[position])) is not None]

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        for block, lines in self._numbered_blocks():
            yield self._fields(block, lines, positions, required)

    def _fields(self, block: bytes, lines: range, positions: Sequence[int], required: bool) -> ValueBlock:
        records, place = self._records(block, lines.start)
        return fields_of(records, [self.names[at] for at in positions], place, required)

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        import polars as pl

        from jaeda.io.series import REFUSALS, as_text_series

        def type_of(at: int) -> pl.DataType:
            if any(isinstance(value, list) for value in self.sample(at)):
                return pl.List(pl.Float64)
            return pl.Float64() if wanted[at] == "number" else pl.String()

        schema = {self.names[at]: type_of(at) for at in wanted}
        for block, lines in self._numbered_blocks():
            frame = None
            with suppress(*REFUSALS):
                frame = pl.read_ndjson(block, schema=schema)
            if frame is not None and frame.height == len(lines):
                columns, place = frame.get_columns(), on_lines(self._file.path, lines)
            else:  # Untidy, so it goes a line at a time.
                cells, place = self._fields(block, lines, list(wanted), False)
                columns = list(map(as_text_series, cells))
            yield Block(dict(zip(wanted, columns, strict=True)), len(columns[0]), place)
