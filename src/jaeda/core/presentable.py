"""Printing and exporting, for anything that can describe itself as a page."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from jaeda.core.details import Detail, Forest, Table

Destination = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Page:
    title: str
    tables: Sequence[Table]
    """The answer, with the main table first. Every format shows these."""

    details: Callable[[], Mapping[str, Detail | Forest]] = dict
    """Further tables and pictures by name, made only if they are shown."""

    subtitle: str = ""
    findings: Sequence[str] = ()
    """Sentences that lead the report."""

    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    signatures: Mapping[str, str] = field(default_factory=dict)


def _report(module: str) -> Any:
    # The report knows results, not the other way round; these methods are only its front door.
    return import_module(f"jaeda.report.{module}")


def _delivered(text: str, path: Destination) -> str:
    if path is not None:
        with import_module("jaeda.io.writing").replacing(path) as stream:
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
        return _delivered(_report("exports").as_csv(self.to_frame()), path)

    def to_markdown(self, path: Destination = None) -> str:
        return _delivered(_report("exports").as_markdown(self._page()), path)

    def to_latex(self, path: Destination = None) -> str:
        """Tables for the booktabs package."""
        return _delivered(_report("exports").as_latex(self._page()), path)

    def to_html(self, path: Destination = None) -> str:
        """One self-contained page."""
        return _delivered(_report("html").as_html(self._page()), path)

    def figures(self) -> dict[str, Any]:
        """The report's pictures as Matplotlib figures, by name."""
        return dict(_report("figures").figures_of(self._page().details()))

    def __str__(self) -> str:
        return str(_report("terminal").as_text(self._page()))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return str(_report("html").as_fragment(self._page()))
