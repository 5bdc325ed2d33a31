"""JSON Lines as a table: an object a line."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from jaeda.core.errors import InputError, quoted
from jaeda.io.sources import REFUSALS, Block, Source
from jaeda.io.tables import Kind
from jaeda.io.text_file import TextFile, count


class JsonLines(Source):
    is_text = True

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

    def decimal_of(self, positions: Sequence[int]) -> str | None:
        return None if any(isinstance(v, str) for at in positions for v in self._values(at)) else "."

    def holds_fractions(self, position: int) -> bool:
        values = self._values(position)
        return all(type(v) in (int, float) for v in values) and any(
            type(v) is float and v % 1 for v in values
        )

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        lists = {at for at in wanted if any(isinstance(value, list) for value in self._values(at))}
        schema: dict[str, Any] = {
            self.names[at]: pl.List(pl.Float64)
            if at in lists
            else pl.Float64
            if kind == "number"
            else pl.String
            for at, kind in wanted.items()
        }
        line = 1
        for block, _ in self._file.blocks(0, quotes=False):
            frame, newlines = None, count(block, "\n")
            with suppress(*REFUSALS):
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

    def _untidy(self, block: bytes, line: int, wanted: Mapping[int, Kind], lists: set[int]) -> Block:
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
