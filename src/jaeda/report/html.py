"""One self-contained page: no script, and nothing to fetch."""

import io
import re
import warnings
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from jaeda._version import __version__
from jaeda.core.details import Alignments, Confusion, Detail, Forest, Table
from jaeda.core.page import Page
from jaeda.report.text import Grid, confusion_table, visible

_MOST_ROWS = 1000
_MOST_MISTAKES = 15
_MOST_STEPS = 400


@dataclass(frozen=True)
class _Section:
    title: str
    note: str
    picture: Markup | None
    grid: Grid | None
    alignments: dict[str, Any]


def _rendered(template: str, page: Page, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("jaeda.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    grids = [Grid(table, _MOST_ROWS) for table in page.tables]
    return environment.get_template(template).render(page=page, grids=grids, version=__version__, **values)


def as_fragment(page: Page) -> str:
    """The tables alone, for a notebook."""
    return _rendered("fragment.html", page)


def as_html(page: Page) -> str:
    sections = [section for detail in page.details().values() if (section := _section(detail))]
    return _rendered("report.html", page, sections=sections, most_steps=_MOST_STEPS)


def _section(detail: Detail | Forest) -> _Section | None:
    grid = None
    if isinstance(detail, Table) and len(detail):
        grid = Grid(detail, _MOST_ROWS)
    elif isinstance(detail, Confusion) and len(detail.labels) > 12:
        mistakes = confusion_table(detail, 12)
        grid = (
            Grid(Table("The most frequent mistakes", mistakes.columns), _MOST_MISTAKES)
            if len(mistakes)
            else None
        )
    alignments = dict(detail.units) if isinstance(detail, Alignments) else {}
    picture = _picture(detail)
    note = "" if isinstance(detail, Table) else getattr(detail, "note", "")
    return _Section(detail.title, note, picture, grid, alignments) if picture or grid or alignments else None


def _picture(detail: Detail | Forest) -> Markup | None:
    from jaeda.report.figures import figure_of, style

    stream = io.StringIO()
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, not Matplotlib.
        if not (figure := figure_of(detail, titled=False)):
            return None
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    opening, _, body = stream.getvalue().partition("<svg")[2].partition(">")
    box = re.findall(r'viewBox="[^"]*"', opening)[0]
    # Matplotlib has escaped the text. Its numbered ids would repeat from one picture to the next.
    body = re.sub(r'<g id="\w+_\d+"', "<g", body)
    return Markup('<svg role="img" aria-label="{}" ').format(visible(detail.title)) + Markup(f"{box}>{body}")
