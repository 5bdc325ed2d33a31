"""The formats that hold tables."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from jaeda.core.errors import InputError
from jaeda.core.inputs import Keyword
from jaeda.io.arrays import NPY
from jaeda.io.formats import Format, Head
from jaeda.io.json import read_json
from jaeda.io.json_lines import JsonLines
from jaeda.io.open import is_plain_file, read_bytes
from jaeda.io.sources import Records, Source, indexed
from jaeda.io.split import split_of
from jaeda.io.text_file import TextFile

Keywords: TypeAlias = Mapping[str, Any]
TableFormat: TypeAlias = Format[Callable[[Path, Keywords], Source]]

FILE_KEYWORDS = (
    Keyword("separator", "What separates the cells of a text table, such as ';' or tab.", "text"),
    Keyword("decimal", "The decimal mark of a text table. Found if not given.", "text", choices=(".", ",")),
    Keyword("header", "Whether a table has a header. Without one, its columns are column_1, ...", "switch"),
)

_RATING = re.compile(r"\d+(\t|::)\d+\1\d\d?(\.\d)?\1\d{3,}\s*")


def _parquet(path: Path, keywords: Keywords) -> Source:
    from jaeda.io.frames import Lazy

    return Lazy(path if path.is_dir() or is_plain_file(path) else read_bytes(path), str(path))


def _is_parquet(head: Head) -> bool:
    return head.magic.startswith(b"PAR1\x15") or (head.is_folder and any(head.path.rglob("*.parquet")))


def _delimited(path: Path, keywords: Keywords, content: bytes | None = None) -> Source:
    from jaeda.io.csv.delimited import Delimited

    if not isinstance(header := keywords.get("header"), bool | None):
        raise InputError(f"header is True or False, not {header!r}.")
    return Delimited(
        TextFile(path, content),
        keywords.get("separator"),
        keywords.get("decimal"),
        header,
        split_of(keywords),
    )


def _workbook(path: Path, keywords: Keywords) -> Source:
    from jaeda.io.excel import sheet_as_csv

    source = _delimited(path, {**keywords, "separator": ","}, sheet_as_csv(path))
    source.format = "xlsx"
    return source


def _movielens(path: Path, keywords: Keywords) -> Source:
    source = _delimited(path, keywords)
    if not source.has_header and len(source.names) == 4:
        source.format, source.names = "movielens", ["user_id", "item_id", "rating", "timestamp"]
    return source


def _array(path: Path, keywords: Keywords) -> Source:
    raise InputError(f"{path} is a NumPy array, which has no named columns.")


def json_table(content: object, name: str) -> Source:
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return Records("json", content, indexed(name))
    if not isinstance(content, dict) or not content:
        raise InputError(f"{name} is not a table: it holds neither records nor named columns.")
    from jaeda.io.frames import Memory

    if content.keys() == {"schema", "data"}:  # pandas' orient="table".
        return json_table(content["data"], name)
    cells = list(content.values())
    numbered = all(isinstance(c, dict) and list(c) == list(cells[0]) for c in cells)
    if numbered and all(map(str.isdecimal, cells[0])):  # As pandas saves a frame unless told otherwise.
        content = {column: list(rows.values()) for column, rows in content.items()}
    return Memory(content, name, "json")


def is_json(head: Head) -> bool:
    """One JSON value, whichever of the two suffixes it has."""
    if head.suffix in JSON_LINES.suffixes:
        return head.text.startswith("[") and not re.match(r"\[.*\][ \t]*\r?\n\s*\S", head.text)
    if head.suffix == ".json":
        return head.text.startswith(("[", "{")) and not head.is_json_lines
    opens = re.match(r'\[\s*\{\s*"|\{\s*\n\s*"|\{"[^"]*": ?[\[{].*[\]}]\}\s*\Z', head.text)
    return bool(opens) and not head.is_json_lines


PARQUET: TableFormat = Format("parquet", _parquet, (".parquet", ".pq"), _is_parquet)
WORKBOOK: TableFormat = Format(
    "xlsx", _workbook, tells=lambda head: head.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
)
JSON: TableFormat = Format("json", lambda path, _: json_table(read_json(path), str(path)), tells=is_json)
JSON_LINES: TableFormat = Format(
    "jsonl",
    lambda path, _: JsonLines(TextFile(path)),
    (".jsonl", ".ndjson"),
    lambda head: head.suffix == ".json" or re.match(r'\{\s*"[^"]*"\s*:', head.text),
)
CSV: TableFormat = Format("csv", _delimited, (".csv", ".tsv"))

TABLE_FORMATS = (PARQUET, WORKBOOK, Format(NPY.name, _array, tells=NPY.tells), JSON, JSON_LINES, CSV)
RATING_FORMATS: tuple[TableFormat, ...] = (
    *TABLE_FORMATS[:-1],
    Format(
        "movielens", _movielens, tells=lambda head: head.lines and all(map(_RATING.fullmatch, head.lines))
    ),
    CSV,
)
"""With MovieLens' u.data and ratings.dat, which have no header."""
