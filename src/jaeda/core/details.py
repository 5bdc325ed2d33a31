"""What a task shows beside its scores. The terminal, the JSON and the report draw these for every field."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from jaeda.core.errors import collecting_warnings
from jaeda.core.rows import Array


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of one length. The first names the rows."""

    title: str
    columns: Mapping[str, "Sequence[Any] | Array"]
    bars: str | None = None
    """The column that the report also draws as bars."""

    note: str = ""

    def __getitem__(self, column: str) -> "Sequence[Any] | Array":
        return self.columns[column]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def to_frame(self) -> Any:
        """A Polars frame."""
        import polars as pl

        return pl.DataFrame(dict(self.columns), strict=False)


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[i, j]` had the true label i and the predicted label j."""

    title: str
    labels: Sequence[Any]
    counts: Array


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    x: Array
    y: Array
    thresholds: "Array | None" = None


@dataclass(frozen=True, eq=False)
class Curves:
    """Curves on shared axes, with every point. The report thins them."""

    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    unit_square: bool = False
    diagonal: bool = False
    """True if y = x is the line to compare with."""

    log_log: bool = False
    note: str = ""


class Step(NamedTuple):
    """One column of an alignment. The side that has no word is empty."""

    kind: Literal["equal", "substitution", "deletion", "insertion"]
    reference: str
    hypothesis: str


@dataclass(frozen=True, eq=False)
class Alignments:
    """The aligned words of some units, by the units' names."""

    title: str
    units: Mapping[str, Sequence[Step]]
    note: str = ""


@dataclass(frozen=True, eq=False)
class Forest:
    """Values with their intervals: for each series, a (value, low, high) for each row. NaN is left out."""

    title: str
    x_label: str
    rows: Sequence[str]
    series: Mapping[str, Array]
    line: float | None = None
    """The value to compare with."""


Detail: TypeAlias = Table | Confusion | Curves | Alignments
Details: TypeAlias = Mapping[str, Detail | Callable[[], Detail]]
"""What a statistic offers. A costly detail is a function, which runs when the detail is first read."""


class LazyDetails(Mapping[str, Detail]):
    def __init__(self, offered: Details) -> None:
        self._details = dict(offered)

    def __getitem__(self, name: str) -> Detail:
        detail = self._details[name]
        if callable(detail):
            with collecting_warnings(), np.errstate(all="ignore"):
                detail = self._details[name] = detail()
        return detail

    def __contains__(self, name: object) -> bool:
        return name in self._details

    def __iter__(self) -> Iterator[str]:
        return iter(self._details)

    def __len__(self) -> int:
        return len(self._details)

    def __repr__(self) -> str:
        return f"<details: {', '.join(self)}>"

    def __reduce__(self) -> tuple[object, ...]:
        return LazyDetails, (dict(self),)
