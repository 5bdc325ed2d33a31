"""Columns of any library, or of Python's objects, as Polars series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from jaeda.core.arrays import as_array, library_of
from jaeda.core.errors import quoted

REFUSALS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def as_series(values: Any, name: str) -> pl.Series:
    """Any column of values in Polars, without a copy where none is needed."""
    library = library_of(values)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if library == "pyarrow" or (
        library == "pandas" and "pyarrow" in str(getattr(values.dtype, "storage", ""))
    ):
        return pl.Series(name, values)
    array = as_array(values, f"the column {quoted(name)}")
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


def _is_missing(item: object) -> bool:
    return type(item).__name__ in ("NoneType", "NAType", "NaTType") or (
        isinstance(item, float) and item != item
    )


def as_text_series(values: Sequence[object]) -> pl.Series:
    """JSON's values as a CSV file would spell them."""
    if not any(isinstance(value, list) for value in values):
        return pl.Series(list(map(_as_cell, values)), dtype=pl.String)
    listed = [v if v is None else list(map(_as_cell, v if isinstance(v, list) else [v])) for v in values]
    return pl.Series(listed, dtype=pl.List(pl.String))


def _as_cell(value: object) -> str | None:
    if value is None or value != value:
        return None
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode(errors="backslashreplace").decode()
