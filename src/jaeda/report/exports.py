"""CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from jaeda.core.page import Page
from jaeda.report.text import Grid

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+")
_MARKDOWN = re.compile(r"[\\`*\[\]|$~#!]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_csv(frame: Any) -> str:
    def inert(cell: Any) -> Any:
        runs = isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
        return f"'{cell}" if runs else cell

    stream = io.StringIO()
    csv.writer(stream).writerows(map(inert, row) for row in [frame.columns, *frame.iter_rows()])
    return stream.getvalue()


def as_markdown(page: Page) -> str:
    def escaped(text: str) -> str:
        text = _MARKDOWN.sub(lambda match: f"\\{match[0]}", text)
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = []
    for grid in map(Grid, page.tables):
        rule = ["---:" if numeric else "---" for numeric in grid.numeric]
        rows = [[c if n else escaped(c) for c, n in zip(row, grid.numeric, strict=True)] for row in grid.rows]
        table = "\n".join(map(line, [[escaped(name) for name in grid.header], rule, *rows]))
        blocks += [f"**{escaped(grid.title)}**"] * (len(page.tables) > 1) + [table, escaped(grid.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_latex(page: Page) -> str:
    def line(cells: Sequence[str]) -> str:
        text = " & ".join("".join(_LATEX.get(character, character) for character in cell) for cell in cells)
        return ("{}" if text.lstrip().startswith(("[", "*")) else "") + text + r" \\"  # Else `\\` takes them.

    blocks = []
    for grid in map(Grid, page.tables):
        columns = "".join("r" if numeric else "l" for numeric in grid.numeric)
        head = [
            f"% {grid.title}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(grid.header),
            r"\midrule",
        ]
        blocks.append("\n".join([*head, *map(line, grid.rows), r"\bottomrule", r"\end{tabular}"]))
    return "\n\n".join(blocks) + "\n"
