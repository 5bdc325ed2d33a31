"""Tables for a terminal. No line is wrapped or cut, so the output can be searched and piped."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from jaeda.core.details import Alignments, Confusion, Detail, Step, Table
from jaeda.core.page import Page
from jaeda.report.text import Grid, confusion_table, visible

_WIDTH = 100
_CLASSES_IN_A_MATRIX = 12


def as_text(
    page: Page, details: Iterable[Detail] = (), most_rows: int | None = None, bold: bool = False
) -> str:
    """`most_rows` limits the details. Curves are for the report and the JSON."""

    def heading(text: str) -> str:
        return f"\x1b[1m{text}\x1b[0m" if bold else text

    blocks = [heading(visible(page.title)) + (f" ({visible(page.subtitle)})" if page.subtitle else "")]
    grids = [Grid(table) for table in page.tables]
    blocks += [table_text(grid, heading(grid.title) if index else "") for index, grid in enumerate(grids)]
    for detail in details:
        if isinstance(detail, Confusion):
            detail = confusion_table(detail, _CLASSES_IN_A_MATRIX)
        if isinstance(detail, Table) and len(detail):
            blocks.append(table_text(Grid(detail, most_rows), heading(visible(detail.title))))
        elif isinstance(detail, Alignments) and most_rows is None:
            blocks.append(heading(visible(detail.title)))
            blocks += ["\n".join([visible(name), *_aligned(steps)]) for name, steps in detail.units.items()]
    return "\n\n".join([*blocks, *(textwrap.fill(visible(note), _WIDTH) for note in page.notes)])


def _padded(text: str, width: int, right: bool = False) -> str:
    padding = " " * (width - cell_len(text))  # Hangul takes two cells.
    return padding + text if right else text + padding


def table_text(grid: Grid, title: str = "") -> str:
    widths = [max(map(cell_len, column)) for column in zip(grid.header, *grid.rows, strict=True)]
    rows = [grid.header, ["-" * width for width in widths], *grid.rows]
    lines = ["  ".join(map(_padded, row, widths, grid.numeric)).rstrip() for row in rows]
    more = f"... and {grid.left_out:,} more rows; --details shows them all." if grid.left_out else ""
    return "\n".join(filter(None, [title, *lines, more, textwrap.fill(grid.note, _WIDTH)]))


def _aligned(steps: Sequence[Step]) -> Iterator[str]:
    names = ["  REF:", "  HYP:", "      "]
    lines = names
    for kind, *words in steps:
        cells = [*(visible(word) or "*" for word in words), "" if kind == "equal" else kind[0].upper()]
        width = max(map(cell_len, cells))
        if lines is not names and cell_len(lines[0]) + width >= _WIDTH:
            yield from map(str.rstrip, lines)
            lines = names
        lines = [f"{line} {_padded(cell, width)}" for line, cell in zip(lines, cells, strict=True)]
    yield from map(str.rstrip, lines)
