"""Cells and lines that hold a list: of labels, items or references."""

from collections.abc import Iterable, Mapping

from jaeda.core.errors import InputError, quoted
from jaeda.core.inputs import Keyword

SPLIT = Keyword("split", "What separates the items where a cell or line holds a list; tab is a tab.", "text")

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


def split_of(keywords: Mapping[str, object]) -> str | None:
    if (given := keywords.get("split")) is None:
        return None
    if not isinstance(given, str) or not given:
        raise InputError(f"split must be some text, such as ';' or tab, not {quoted(given)}.")
    return _SPELLED.get(given.casefold(), given)


def split_cells(cells: Iterable[object], keywords: Mapping[str, object]) -> list[object]:
    """Each text as the list of its items, without their padding and without empty ones.

    Lists stay as they are, as does everything if `split` is not given. A space stands for any white space.
    """
    if (given := split_of(keywords)) is None:
        return list(cells)
    separator = None if given == " " else given
    return [
        list(filter(None, map(str.strip, cell.split(separator)))) if isinstance(cell, str) else cell
        for cell in cells
    ]
