"""Printing and exporting, for anything that can describe itself as a page."""

import os
from typing import Any

from jaeda.core.page import Page
from jaeda.io.writing import replacing
from jaeda.report import exports, terminal

Destination = str | os.PathLike[str] | None


def _delivered(text: str, path: Destination) -> str:
    if path is not None:
        with replacing(path) as stream:
            stream.write(text.encode(errors="backslashreplace"))
    return text


class Presentable:
    """Each export returns its text, and also writes it if given a path."""

    def _page(self) -> Page:
        raise NotImplementedError

    def to_frame(self) -> Any:
        """The numbers as a Polars frame."""
        return self._page().tables[0].to_frame()

    def to_csv(self, path: Destination = None) -> str:
        """The rows of `to_frame`. Text that a spreadsheet would run as a formula gets a leading quote."""
        return _delivered(exports.as_csv(self.to_frame()), path)

    def to_markdown(self, path: Destination = None) -> str:
        return _delivered(exports.as_markdown(self._page()), path)

    def to_latex(self, path: Destination = None) -> str:
        """Tables for the booktabs package."""
        return _delivered(exports.as_latex(self._page()), path)

    def to_html(self, path: Destination = None) -> str:
        """One self-contained page."""
        from jaeda.report.html import as_html

        return _delivered(as_html(self._page()), path)

    def figures(self) -> dict[str, Any]:
        """The report's pictures as Matplotlib figures, by name."""
        from jaeda.report.figures import figures_of

        return figures_of(self._page().details())

    def __str__(self) -> str:
        return terminal.as_text(self._page())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        from jaeda.report.html import as_fragment

        return as_fragment(self._page())
