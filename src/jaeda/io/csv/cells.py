"""Turns a table's cells into numbers, labels, ids or text."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import polars as pl

from jaeda.core.arrays import Place
from jaeda.core.errors import InputError, quoted, warn

Form: TypeAlias = Literal["boolean", "whole", "number", "text"]
"""What a column of labels or ids turned out to hold."""

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n"]
_MISSING_AMONG_TEXT = ["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "\\N"]
_SPACES = "[ '’\u202f]"
_EXPONENT = r"([eE][-+]?\d+)?$"
_PADDED = r"^(\+|-?0\d|-0$)"


def _written_with(mark: str) -> str:
    """The pattern of a number whose decimal mark this is, with or without groups of thousands."""
    group = r"\." if mark == "," else ","
    return rf"^[-+]?(\d*|[1-9]\d{{0,2}}(({group}|{_SPACES})\d{{3}})+)([{mark}]\d*)?{_EXPONENT}"


def decimal_shown_by(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of the numbers can have only that one, and none only the other."""
    point, comma = re.compile(_written_with(".")), re.compile(_written_with(","))
    fits = {(bool(point.match(cell)), bool(comma.match(cell))) for cell in cells if len(cell) > 1}
    return {(True, False): ".", (False, True): ","}.get(((True, False) in fits, (False, True) in fits))


class Cells:
    """Converts the columns of one table. It remembers the decimal mark, once the file has shown it."""

    def __init__(self, decimal: str | None = None) -> None:
        self.decimal = decimal

    def numbers(self, column: pl.Series, place: Place, nullable: bool = False) -> pl.Series:
        if column.dtype == pl.String and len(column) and (column[0] or "").startswith("["):
            column = _listed(column, place)
        if column.dtype.is_nested():
            return _rows_of_numbers(column, place)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = self._parsed(column.cast(pl.String), place)
        elif column.dtype.is_decimal() or column.dtype in (pl.Null, pl.Int128):
            column = column.cast(pl.Float64)
        elif not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            raise InputError(f"{place(0)}: {quoted(column.name)} holds {column.dtype}, not numbers.")
        if nullable:
            column = column.fill_nan(None) if column.dtype.is_float() else column
        else:
            require_present(column, place)
        if column.dtype.is_float() and not (finite := column.is_finite()).all():
            index = first(~finite)
            found = "NaN" if column[index] != column[index] else "an infinite value"
            raise InputError(f"{place(index)}: {quoted(column.name)} has {found}.")
        return column

    def _parsed(self, text: pl.Series, place: Place) -> pl.Series:
        values, bad = self._attempt(text, place)
        if bad is not None:
            hint = " Check the decimal mark (--decimal)." if re.fullmatch(r"-?[\d.,]+", text[bad]) else ""
            raise InputError(
                f"{place(bad)}: {quoted(text.name)} has {quoted(text[bad])}, which is not a number.{hint}"
            )
        return values

    def _attempt(self, text: pl.Series, place: Place) -> tuple[pl.Series, int | None]:
        """The numbers, with null for a missing value, and the first cell that is neither."""
        simple = text.str.replace(",", ".", literal=True) if self.decimal == "," else text
        values = simple.cast(pl.Float64, strict=False)
        if values.null_count() == text.null_count() and not (self.decimal == "," and _has(text, ".")):
            return values, None
        plain = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
        plain = plain.str.replace("−", "-", literal=True).replace({"true": "1", "false": "0"})
        missing = plain.is_in(_MISSING) | plain.is_null()
        point, comma = (plain.str.contains(_written_with(mark)) for mark in ".,")
        decimal = self.decimal
        if decimal is None and (missing | point | comma).all():
            decimal = self.decimal = _shown(text, point, comma, place)
        fits = comma if decimal == "," or (decimal is None and comma.sum() > point.sum()) else point
        groups = _SPACES + (r"|\." if fits is comma else "|,")
        digits = plain.str.replace_all(groups, "").str.replace(",", ".", literal=True)
        values = digits.zip_with(fits | plain.str.contains("^[-+]?inf"), _nulls(text))
        values = values.cast(pl.Float64, strict=False)
        bad = values.is_null() & ~missing
        return values, first(bad) if bad.any() else None

    def form_of(self, text: pl.Series, is_id: bool, place: Place) -> Form:
        """The narrowest form that holds every cell of a text file's column, and keeps ids apart."""
        if text.dtype == pl.Int64:
            return "whole"
        text = text.drop_nulls() if is_id else text.unique().drop_nulls()
        if not is_id and not (known := text.filter(~text.str.to_lowercase().is_in(_MISSING))).is_empty():
            if known.str.to_lowercase().is_in(["true", "false"]).all():
                return "boolean"
            if known.str.contains(r"^[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?$|^-?(?i)inf").all():
                text = known
            else:
                return "text"
        if _has(text, ".") and text.str.contains(r"^-?\d+(\.0+)?$").all():
            text = text.str.replace(r"\.0+$", "")
        if not any(part.cast(pl.Int64, strict=False).null_count() for part in (text.head(100), text)):
            return "text" if text.str.contains(_PADDED if is_id else r"^-?0\d").any() else "whole"
        if is_id or text.str.contains(r"^-?\d+$").all():
            return "text"
        try:
            return "number" if self._attempt(text, place)[1] is None else "text"
        except InputError:
            return "number"  # Converting the column says which line is ambiguous.

    def in_form(self, text: pl.Series, form: Form, place: Place, nullable: bool = False) -> pl.Series:
        if form == "number":
            return self.numbers(text, place, nullable).cast(pl.Float64)
        if form == "whole":
            column = text.cast(pl.Int64, strict=False)
            if column.null_count() > text.null_count():
                column = text.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
        elif form == "boolean":
            spelled = {"true": True, "false": False}
            column = text.str.to_lowercase().replace_strict(spelled, default=None, return_dtype=pl.Boolean)
        else:
            column = text.cast(pl.String)
        if not nullable:
            require_present(column, place)
        return column


def _has(text: pl.Series, part: str) -> bool:
    return bool(text.str.contains(part, literal=True).any())


def _nulls(like: pl.Series) -> pl.Series:
    return like.clear(len(like))


def _shown(text: pl.Series, point: pl.Series, comma: pl.Series, place: Place) -> str | None:
    only_point, only_comma = point & ~comma, comma & ~point
    if only_point.any() and only_comma.any():
        early, late = sorted((first(only_point), first(only_comma)))
        raise InputError(
            f"{place(late)}: {quoted(text.name)} has {quoted(text[late])} after {quoted(text[early])}, "
            "so it mixes decimal points and decimal commas."
        )
    if only_point.any() or only_comma.any():
        return "." if only_point.any() else ","
    if _has(text, ","):
        index = first(text.str.contains(",", literal=True))
        raise InputError(
            f"{place(index)}: in {quoted(text[index])}, the comma may mark decimals or thousands. "
            "Give the decimal mark: --decimal , or --decimal ."
        )
    return None


def _listed(text: pl.Series, place: Place) -> pl.Series:
    """Lists and arrays as pandas writes them into a cell: [0.8, 0.2] or [0.8 0.2]."""
    if not (closed := text.str.contains(r"^\[[^\[\]]*\]\s*$")).all():
        index = first(~closed)
        raise InputError(
            f"{place(index)}: {quoted(text.name)} has {quoted(text[index])}, which is not a list."
        )
    return text.str.strip_chars().str.strip_chars("[] ").str.replace_all(r"\s*,\s*|\s+", ",").str.split(",")


def _rows_of_numbers(column: pl.Series, place: Place) -> pl.Series:
    """A column of lists, as an Array of one width."""
    require_present(column, place)
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    if lists.dtype != pl.List:
        raise InputError(f"{place(0)}: {quoted(column.name)} holds {column.dtype}, not numbers.")
    if lists.is_empty():
        return lists
    lengths = lists.list.len()
    width = int(lengths[0])
    if (odd := (lengths != width) | (lengths == 0)).any():
        index = first(odd)
        expected = f", but the first row has {width}" if index else ""
        raise InputError(f"{place(index)}: {quoted(column.name)} has {lengths[index]} numbers{expected}.")
    flat = Cells(".").numbers(lists.explode(), lambda index: place(index // width))
    if flat.dtype.is_nested():
        raise InputError(f"{place(0)}: {quoted(column.name)} holds lists of lists, not of numbers.")
    return flat.reshape((len(lists), width))


def tidied(text: pl.Series) -> pl.Series:
    """Without padding or no-break spaces, in NFC, and with null for an empty cell."""
    text = text.str.strip_chars()
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        text = text.str.replace_all("\u00a0", " ", literal=True)
        text = text.str.normalize("NFC") if text.str.contains(r"[\p{M}\u1160-\u11ff]").any() else text
    return text.replace("", None) if (text.str.len_bytes() == 0).any() else text


def warn_of_missing_marks(text: pl.Series, where: str) -> None:
    if (marked := text.is_in(_MISSING_AMONG_TEXT)).any():
        mark = quoted(text[first(marked)])
        warn(f"{where}: {mark} in {quoted(text.name)} is read as a label, not as a missing value.")


def typed_labels(column: pl.Series, is_id: bool, place: Place, nullable: bool) -> pl.Series:
    """Labels or ids from a source that has types of its own."""
    if column.dtype.is_nested() and not is_id:
        return _rows_of_numbers(column, place)
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"{place(0)}: {quoted(column.name)} holds {column.dtype}, which cannot be an id.")
    if column.dtype.is_float() or column.dtype.is_decimal():
        column = Cells().numbers(column, place, nullable)
        if is_id and ((whole := column.cast(pl.Int64, strict=False)).eq_missing(column)).all():
            return whole
        return column.cast(pl.String) if is_id else column
    if not nullable:
        require_present(column, place)
    if column.dtype.is_integer():
        if not is_id and column.dtype not in (pl.UInt64, pl.Int128):
            return column
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if column.dtype == pl.Binary:
        return _decoded(column)
    return column if column.dtype == pl.Boolean and not is_id else column.cast(pl.String)


def _decoded(column: pl.Series) -> pl.Series:
    texts = [None if value is None else value.decode(errors="backslashreplace") for value in column]
    return pl.Series(column.name, texts, pl.String)


def require_present(column: pl.Series, place: Place) -> None:
    if column.null_count():
        index = first(column.is_null())
        raise InputError(f"{place(index)}: {quoted(column.name)} has no value (empty, null or NaN).")


def first(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])
