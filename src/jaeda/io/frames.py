"""Tables whose columns have types: Parquet, and frames in memory."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jaeda.core.arrays import as_list, frame_columns, library_of
from jaeda.core.errors import InputError, quoted
from jaeda.io.series import REFUSALS, as_series
from jaeda.io.sources import SAMPLE_ROWS, Block, Kind, Source, ValueBlock, indexed

PIECE_CELLS = 1 << 23


class Lazy(Source):
    """A Parquet file, or the user's own lazy frame."""

    def __init__(self, frame: "pl.LazyFrame | Path | bytes", name: str) -> None:
        self._name, self._is_file = name, isinstance(frame, Path | bytes)
        self.format = "parquet" if self._is_file else "frame"
        try:
            if isinstance(frame, bytes):
                frame = pl.scan_parquet(frame)
            if isinstance(frame, Path):
                files = sorted(frame.rglob("*.parquet")) if frame.is_dir() else [frame]
                frame = pl.scan_parquet(
                    [file.absolute() for file in files], glob=False, hive_partitioning=frame.is_dir()
                )
            self._frame, self.names = frame, frame.collect_schema().names()
        except REFUSALS as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: BaseException) -> InputError:
        return InputError(f"Cannot read {self._name}: {str(error).splitlines()[0].rstrip('.')}.")

    def _collected(self, frame: pl.LazyFrame) -> pl.DataFrame:
        try:
            return frame.collect()
        except REFUSALS as error:
            raise self._unreadable(error) from None

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        chosen = self._frame.select(pl.nth(list(wanted)))
        if not (bounded and self._is_file):
            yield self._block(self._collected(chosen), wanted, 0)
            return
        size = self._collected(self._frame.select(pl.len())).item()
        first_row = self._collected(chosen.head(1))
        width = sum(len(column.explode()) if column.dtype.is_nested() else 1 for column in first_row)
        step = max(PIECE_CELLS // max(width, 2), 1)
        for start in range(0, max(size, 1), step):
            yield self._block(self._collected(chosen.slice(start, step)), wanted, start)

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        for columns, _, place in self.blocks(dict.fromkeys(positions, "value"), bounded=True):
            yield ValueBlock([columns[at].to_list() for at in positions], place)

    def sample(self, position: int) -> list[Any]:
        first = self._collected(self._frame.select(pl.nth(position)).head(SAMPLE_ROWS))
        return first.to_series().drop_nulls().to_list()

    def _block(self, frame: pl.DataFrame, wanted: Mapping[int, Kind], start: int) -> Block:
        def place(index: int) -> str:
            return (
                f"{self._name}, row {start + index + 1}" if self._is_file else f"{self._name}, index {index}"
            )

        return Block(dict(zip(wanted, frame.get_columns(), strict=True)), frame.height, place)


class Memory(Source):
    """A frame of pandas, Polars or Arrow, a dict of columns, or a structured array."""

    def __init__(self, data: Any, name: str, format: str = "frame") -> None:
        self._name, self.format = name, format
        if library_of(data) == "pandas" and any(level is not None for level in data.index.names):
            data = data.reset_index([n for n in data.index.names if n is not None and n not in data.columns])
        if isinstance(data, np.ndarray):
            self._keys = list(data.dtype.names or ())
        elif isinstance(data, Mapping):
            self._keys = list(data)
        else:
            self._keys = frame_columns(data)
        self._data, self.names = data, [str(key) for key in self._keys]

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        columns = {at: as_series(self._data[self._keys[at]], self.names[at]) for at in wanted}
        yield Block(columns, self._size(wanted, list(map(len, columns.values()))), indexed(self._name))

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        columns = [self._listed(self._data[self._keys[at]], at) for at in positions]
        self._size(positions, list(map(len, columns)))
        yield ValueBlock(columns, indexed(self._name))

    def sample(self, position: int) -> list[Any]:
        column = self._data[self._keys[position]]
        if not hasattr(column, "__len__") or isinstance(column, str | Mapping):
            return []  # Reading the column says what is wrong with it.
        first = getattr(column, "iloc", column)[:SAMPLE_ROWS]
        return [cell for cell in self._listed(first, position) if cell is not None]

    def _listed(self, column: object, position: int) -> list[Any]:
        return list(as_list(column, f"the column {quoted(self.names[position])} of {self._name}"))

    def _size(self, positions: "Sequence[int] | Mapping[int, Kind]", sizes: Sequence[int]) -> int:
        first, *others = (self.names[at] for at in positions)
        for other, size in zip(others, sizes[1:], strict=True):
            if size != sizes[0]:
                raise InputError(
                    f"The columns of {self._name} differ in length: {quoted(first)} has {sizes[0]} "
                    f"and {quoted(other)} has {size}."
                )
        return sizes[0]
