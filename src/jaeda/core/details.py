"""What a task shows beside its scores. The terminal, the JSON and the report draw these for every field."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from jaeda.core.errors import collecting_warnings
from jaeda.core.rows import Array, Rows


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of one length. The first names the rows."""

    title: str
    columns: Mapping[str, "Sequence[Any] | Array"]
    bars: str | None = None
    """The column that the report also draws as bars."""

    note: str = ""
    compared: str | None = None
    """The column of which a comparison shows the systems' differences, row by row."""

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


@runtime_checkable
class Aligning(Protocol):
    """A statistic that can show its units as aligned text, which then follows a table of the worst."""

    def aligned(self, rows: Rows, units: Array) -> Sequence[Sequence[Step]]: ...


class Outline(NamedTuple):
    """A box to draw, in shares of its image's width and height, from the top left."""

    kind: Literal["truth", "missed", "correct", "wrong"]
    label: str
    x: float
    y: float
    width: float
    height: float


class Thumbnail(NamedTuple):
    caption: str
    jpeg: bytes
    size: tuple[int, int]
    """Width and height in pixels."""

    boxes: Sequence[Outline]


@dataclass(frozen=True, eq=False)
class Thumbnails:
    """Small images with their boxes."""

    title: str
    images: Sequence[Thumbnail]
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


Detail: TypeAlias = Table | Confusion | Curves | Alignments | Thumbnails
Details: TypeAlias = Mapping[str, Detail | Callable[[], Detail]]
"""What a statistic offers. A costly detail is a function, which runs when the detail is first read.

The terminal shows the tables that are not functions by default, and the others with --details.
"""


class LazyDetails(Mapping[str, Detail]):
    def __init__(self, offered: Details) -> None:
        self._details = dict(offered)
        self.cheap = [name for name, detail in offered.items() if not callable(detail)]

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
