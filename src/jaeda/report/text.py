"""Numbers and users' text as a reader sees them."""

import math
import re
from collections.abc import Sequence
from typing import Any

from jaeda.core.details import Confusion, Table

# Controls, surrogates, line separators, and the marks that reorder text around them.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_NUMBER = re.compile(r"\[?[-+]?(\d|inf|NaN)[-+\d.,e \[\]infNa]*")


def visible(text: object) -> str:
    """Text that cannot move the cursor or break a line."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def number(value: float, signed: bool = False, beside: float = 0.0) -> str:
    """`beside` is the size of its largest neighbour, whose decimals it takes so that they line up."""
    if math.isnan(value):
        return "NaN"
    sign = "+" if signed and value else ""
    size = max(abs(value), min(beside, 1.0)) if abs(value) >= 1e-4 else abs(value)
    if value and not 1e-3 <= size < 1e9:
        return f"{value:{sign}.3e}"
    return f"{value:{sign},.{1 if size >= 1e4 else 4 if size >= 0.01 or not value else 5}f}"


def interval(low: float | None, high: float | None, signed: bool = False) -> str:
    if low is None or high is None:
        return ""
    return f"[{number(low, signed, abs(high))}, {number(high, signed, abs(low))}]"


def percent(level: float) -> str:
    return f"{level * 100:.10g}%"


def counted(count: int, noun: str) -> str:
    plural = noun if count == 1 else f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"
    return f"{count:,} {plural}"


class Grid:
    """A table's first rows as text."""

    def __init__(self, table: Table, most: int | None = None) -> None:
        self.title = visible(table.title)
        self.header = [visible(name) for name in table.columns]
        columns = [
            _cells(values[:most], names=not index) for index, values in enumerate(table.columns.values())
        ]
        self.numeric = [
            index > 0 and any(cells) and all(not cell or _NUMBER.fullmatch(cell) for cell in cells)
            for index, cells in enumerate(columns)
        ]
        self.rows = [list(row) for row in zip(*columns, strict=True)]
        self.left_out = len(table) - len(self.rows)
        self.note = visible(table.note)

    def characters(self) -> int:
        """About how wide the table is."""
        return sum(2 + max(map(len, column)) for column in zip(self.header, *self.rows, strict=True))


def _cells(values: Any, names: bool) -> list[str]:
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    if names:
        return [visible(f"{item:.6g}" if isinstance(item, float) else item) for item in items]
    floats = [item for item in items if isinstance(item, float)]
    counts = all(item.is_integer() for item in floats) and any(abs(item) > 1 for item in floats)
    largest = max((abs(item) for item in floats if math.isfinite(item)), default=0.0)
    return [_cell(int(item) if counts and isinstance(item, float) else item, largest) for item in items]


def _cell(item: Any, largest: float) -> str:
    if isinstance(item, float):
        return number(item, beside=largest)
    return "" if item is None else f"{item:,}" if type(item) is int else visible(item)


def distinct(names: Sequence[object]) -> list[str]:
    """Column names, padded with spaces where two would be the same."""
    made: dict[str, None] = {}
    for name in map(str, names):
        while name in made:
            name += " "
        made[name] = None
    return list(made)


def confusion_table(confusion: Confusion, most_classes: int) -> Table:
    """The matrix if it is small enough to read, and else its largest mistakes."""
    import numpy as np

    labels, counts = [str(label) for label in confusion.labels], confusion.counts
    if len(labels) <= most_classes:
        columns = zip(distinct(["true \\ predicted", *labels]), [labels, *counts.T], strict=True)
        return Table(confusion.title, dict(columns))
    true, predicted = np.nonzero(counts * (1 - np.eye(len(labels), dtype=np.int8)))
    largest = np.argsort(-counts[true, predicted].astype(np.float64), kind="stable")
    true, predicted = true[largest], predicted[largest]
    names = np.array(labels, object)
    mistakes = {"true": names[true], "predicted": names[predicted], "count": counts[true, predicted]}
    return Table(f"{confusion.title}: the most frequent mistakes", mistakes)
