"""One reading of a table: settles each column's type for the whole file, and converts its blocks."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

import polars as pl

from jaeda.core.arrays import Place
from jaeda.core.progress import track
from jaeda.io.csv.cells import Cells, Form, tidied, typed_labels, warn_of_missing_marks
from jaeda.io.sources import Block, Kind, Source

_HELD_BLOCKS = 3
_LEAST_LOSSY_FIRST: tuple[Kind, ...] = ("value", "text", "id", "label", "number")


class TableConversion:
    def __init__(
        self,
        source: Source,
        name: str,
        kinds: Mapping[str, Kind],
        positions: Mapping[str, int],
        bounded: bool,
    ) -> None:
        self._source, self._name, self._positions, self._bounded = source, name, positions, bounded
        self._kinds: dict[str, Kind] = {
            column: "number" if kind == "label" and source.holds_fractions(positions[column]) else kind
            for column, kind in kinds.items()
        }
        self._cells = Cells(source.decimal_of([positions[c] for c in kinds if self._kinds[c] == "number"]))

    def blocks(self, nullable: Collection[str]) -> Iterator[tuple[list[pl.Series], Place]]:
        blocks = self._unconverted(self._kinds)
        untyped = [c for c, kind in self._kinds.items() if self._source.is_text and kind in ("id", "label")]
        held = list(islice(blocks, _HELD_BLOCKS if self._bounded else None)) if untyped else []
        forms = self._forms(held, untyped)
        unsure = [column for column in untyped if forms.get(column) != "text"]
        if self._bounded and len(held) == _HELD_BLOCKS and unsure:
            # One late cell can make a column text, and pieces already given cannot be taken back.
            forms |= self._forms(track(self._unconverted(unsure), f"Scanning {self._name}"), unsure)
        while block := held.pop(0) if held else next(blocks, None):
            columns = [self._converted(block, c, forms.get(c), c in nullable).alias(c) for c in self._kinds]
            yield columns, block.place

    def _unconverted(self, columns: Iterable[str]) -> Iterator[Block]:
        # A column may be read in several ways at once.
        ordered = sorted(
            columns, key=lambda column: _LEAST_LOSSY_FIRST.index(self._kinds[column]), reverse=True
        )
        wanted = {self._positions[column]: self._kinds[column] for column in ordered}
        for block in self._source.blocks(wanted, self._bounded):
            for at, cells in block.columns.items():
                is_untidy = self._source.is_text and cells.dtype == pl.String and wanted[at] != "number"
                block.columns[at] = (tidied(cells) if is_untidy else cells).alias(self._source.names[at])
            yield block

    def _forms(self, blocks: Iterable[Block], columns: Collection[str]) -> dict[str, Form]:
        seen: dict[str, set[Form]] = {}
        for block in blocks:
            for column in columns:
                cells = block.columns[self._positions[column]]
                if (
                    cells.dtype.is_nested()
                    or cells.null_count() == len(cells)
                    or "text" in seen.get(column, ())
                ):
                    continue
                form = self._cells.form_of(cells, self._kinds[column] == "id", block.place)
                seen.setdefault(column, set()).add(form)
        return {
            column: forms.pop() if len(forms) == 1 else "number" if forms == {"whole", "number"} else "text"
            for column, forms in seen.items()
        }

    def _converted(self, block: Block, column: str, form: Form | None, nullable: bool) -> pl.Series:
        cells, kind = block.columns[self._positions[column]], self._kinds[column]
        if kind == "number":
            numbers = self._cells.numbers(cells, block.place, nullable)
            return numbers.cast(pl.Float64) if self._source.is_text and numbers.dtype == pl.Int64 else numbers
        if form is None or cells.dtype.is_nested():
            cells = typed_labels(cells, kind != "label", block.place, nullable)
            return cells.cast(pl.String) if kind == "text" else cells
        cells = self._cells.in_form(cells, form, block.place, nullable)
        if form == "text":
            warn_of_missing_marks(cells, self._name)
        return cells
