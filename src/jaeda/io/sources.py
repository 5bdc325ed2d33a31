"""Where a table's cells come from. Each source gives blocks of the wanted columns, still unconverted."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaeda.core.arrays import Place, as_array, library_of
from jaeda.core.errors import InputError, quoted
from jaeda.io.tables import Kind

PIECE_CELLS = 1 << 23
REFUSALS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class Block(NamedTuple):
    columns: dict[int, pl.Series]
    """By their position in the table."""

    size: int
    place: Place


class Source:
    names: list[str]
    has_header = True
    is_text = False
    """True if cells have no types of their own."""

    header_in_doubt = False
    """True for a lone column whose first line could as well be a value as a name."""

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        """A text file may already parse the columns whose kind allows it."""
        raise NotImplementedError

    def decimal_of(self, positions: Sequence[int]) -> str | None:
        """The decimal mark of these columns of numbers, if a text file's first rows show it."""
        return None

    def holds_fractions(self, position: int) -> bool:
        """True if a text file's first rows show that the column is scores rather than labels."""
        return False


class Lazy(Source):
    """A Parquet file, or the user's own lazy frame."""

    def __init__(self, frame: "pl.LazyFrame | Path | bytes", name: str) -> None:
        self._name, self._is_file = name, isinstance(frame, Path | bytes)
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

    def _block(self, frame: pl.DataFrame, wanted: Mapping[int, Kind], start: int) -> Block:
        def place(index: int) -> str:
            return (
                f"{self._name}, row {start + index + 1}" if self._is_file else f"{self._name}, index {index}"
            )

        return Block(dict(zip(wanted, frame.get_columns(), strict=True)), frame.height, place)


class Memory(Source):
    """A frame of pandas, Polars or Arrow, a dict of columns, a structured array, or a list of dicts."""

    def __init__(self, data: Any, name: str) -> None:
        self._name = name
        if isinstance(data, list | tuple):
            if (
                odd := next((i for i, row in enumerate(data) if not isinstance(row, Mapping)), None)
            ) is not None:
                raise InputError(
                    f"{name}, index {odd}: {quoted(data[odd])} is not a record with named fields."
                )
            keys = dict.fromkeys(key for row in data for key in row)
            data = {key: [row.get(key) for row in data] for key in keys}
        if library_of(data) == "pandas" and any(level is not None for level in data.index.names):
            data = data.reset_index([n for n in data.index.names if n is not None and n not in data.columns])
        if isinstance(data, np.ndarray):
            self._keys = list(data.dtype.names or ())
        else:
            self._keys = list(
                data if isinstance(data, Mapping) else getattr(data, "column_names", data.columns)
            )
        self._data, self.names = data, [str(key) for key in self._keys]

    def blocks(self, wanted: Mapping[int, Kind], bounded: bool) -> Iterator[Block]:
        columns = {position: self._column(position) for position in wanted}
        first, *others = columns.values()
        for other in others:
            if len(other) != len(first):
                raise InputError(
                    f"The columns of {self._name} differ in length: {quoted(first.name)} has {len(first)} "
                    f"and {quoted(other.name)} has {len(other)}."
                )
        yield Block(columns, len(first), lambda index: f"{self._name}, index {index}")

    def _column(self, position: int) -> pl.Series:
        name = self.names[position]
        return as_series(self._data[self._keys[position]], name, f"the column {quoted(name)} of {self._name}")


def as_series(values: Any, name: str, called: str) -> pl.Series:
    """Any column of values in Polars, without a copy where none is needed."""
    library = library_of(values)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if library == "pyarrow" or (
        library == "pandas" and "pyarrow" in str(getattr(values.dtype, "storage", ""))
    ):
        return pl.Series(name, values)
    array = as_array(values, called)
    if array.dtype != object or array.ndim > 1:
        return pl.Series(name, array.astype(np.float32) if array.dtype == np.float16 else array)
    items: Sequence[Any] = array.tolist()
    try:
        series = pl.Series(name, items)
        if series.dtype != pl.Object:
            return series
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        pass
    items = [
        None if _is_missing(item) else item.item() if isinstance(item, np.generic) else item for item in items
    ]
    if all(item is None or isinstance(item, int | float) for item in items):
        return pl.Series(name, items, strict=False)
    return pl.Series(name, [None if item is None else str(item) for item in items], pl.String)


def _is_missing(item: Any) -> bool:
    return type(item).__name__ in ("NoneType", "NAType", "NaTType") or (
        isinstance(item, float) and item != item
    )
