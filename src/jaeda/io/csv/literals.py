"""Lists and dicts that JSON, Python or NumPy has written into the cells of a text table."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jaeda.core.arrays import Place
from jaeda.core.errors import InputError, quoted

_OPENS = re.compile(r"""\[\s*(['"\[\]{]|-?\.?\d|null|None)|\{['"]""")
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\.?\d[\d.]*(?:e[-+]?\d+)?"""
_WITHOUT_COMMAS = re.compile(rf"\[\s*(?:(?:{_ITEM})(?:\s+|(?=\])))*\]")
_ARRAY = re.compile(r"\barray\((\[.*?\]),\s*dtype=\w+\)", re.DOTALL)


def with_literals(cells: Sequence[str], place: Place | None) -> list[Any]:
    """The column's lists and dicts, if every cell is one; else its text. Only with `place` can it fail."""
    if not any(cells) or not all(not cell or (_OPENS.match(cell) and cell[-1] in "]}") for cell in cells):
        return list(cells)
    parsed = [_parsed(cell) if cell else [] for cell in cells]
    if None not in parsed:
        return parsed
    odd = parsed.index(None)
    if place and any(parsed):
        raise InputError(f"{place(odd)}: {quoted(cells[odd])} is not a whole list, as the other cells are.")
    return list(cells)


def _parsed(cell: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if _WITHOUT_COMMAS.fullmatch(cell):  # Python would join NumPy's ['a' 'b'] into one text.
            return list(map(ast.literal_eval, re.findall(_ITEM, cell)))
        return None if " ... " in cell else ast.literal_eval(_ARRAY.sub(r"\1", cell))
    return None
