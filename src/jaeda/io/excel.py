"""The first sheet of a workbook. It is read as its CSV would be, with any title above the header."""

from pathlib import Path

import polars as pl

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.io.open import read_bytes


def sheet_as_csv(path: Path) -> bytes:
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"{path} is a workbook. Install jaeda with its excel extra, or save it as CSV."
        ) from None
    try:
        book = fastexcel.read_excel(read_bytes(path))
        sheets = [name for name in book.sheet_names if book.load_sheet(name, header_row=None).height]
        if not sheets:
            raise InputError(f"{path} is empty.")
        texts, numbers = (
            book.load_sheet(sheets[0], header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise InputError(f"Cannot read {path} as a workbook: {str(error).splitlines()[0]}.") from None
    if sheets[1:]:
        warn(f"Only the sheet {quoted(sheets[0])} of {path} is read, not {listing(sheets[1:])}.")
    columns = map(_in_full, texts, numbers)
    return pl.DataFrame(list(columns)).write_csv(include_header=False).encode()


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a number has only nine decimals."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(is_rounded, text)
