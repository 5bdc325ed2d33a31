"""Files that say which slice or cluster each unit belongs to, for tasks whose own files have no columns."""

from pathlib import Path
from typing import TypeAlias

from jaeda.core.errors import InputError, quoted
from jaeda.core.ids import Ids, canonical, distinct_rows
from jaeda.core.rows import Array, Coded, take
from jaeda.io.formats import Format
from jaeda.io.names import folded, is_id_name
from jaeda.io.open import read_record_lines
from jaeda.io.sources import FixedColumns, Kind, Source, on_lines
from jaeda.io.table_formats import TABLE_FORMATS, Keywords
from jaeda.io.tables import open_table

Labels: TypeAlias = "Array | Coded"


def read_side_file(path: Path) -> tuple["Ids | None", dict[str, Labels]]:
    """The ids, or None if the values go by position, and each column's labels.

    A table has a header, and is keyed by its id column if it has several. Any other file has none: it holds
    one value a line, or an id and a value as Kaldi's utt2spk does, and its column is named after the file.
    """
    table = open_table(path, formats=(*TABLE_FORMATS, Format("lines", _plain)))
    names, key = [name for name in table.names if name], None
    if len(names) > 1:
        keys = [name for name in names if folded(name) == "id"] or list(filter(is_id_name, names)) or names
        key = keys[0]
    values = [name for name in names if name != key]
    kinds: dict[str, Kind] = dict.fromkeys(values, "id")  # As numbers, 1.1 and 1.10 would be one slice.
    piece = table.read(kinds if key is None else {**kinds, key: "text"})
    if not len(piece):
        raise InputError(f"{path} has a header but no rows.")
    unnamed = (table.source.is_fixed or not table.has_header) and len(values) == 1
    stem = Path(path.name.removesuffix(".gz")).stem
    columns = {stem if unnamed else name: piece.labels(name) for name in values}
    if key is None:
        return None, columns
    ids = canonical(piece[key], "the id", piece.place)
    if (kept := distinct_rows(ids, columns.values(), str(path), piece.place, quiet=True)) is None:
        return ids, columns
    return take(ids, kept), {name: take(column, kept) for name, column in columns.items()}


def _plain(path: Path, keywords: Keywords) -> Source:
    lines = [line.strip() for line in read_record_lines(path)]
    numbers = [number for number, line in enumerate(lines, 1) if line]
    if not numbers:
        raise InputError(f"{path} is empty.")
    place, columns = on_lines(path, numbers), {"text": [line for line in lines if line]}
    if _is_keyed(pairs := [value.split(maxsplit=1) for value in columns["text"]]):
        if (lone := next((index for index, pair in enumerate(pairs) if len(pair) < 2), None)) is not None:
            raise InputError(f"{place(lone)}: the id {quoted(pairs[lone][0])} has no value.")
        columns = {"id": [pair[0] for pair in pairs], "text": [pair[1] for pair in pairs]}
    elif numbers[-1] != len(numbers):
        raise InputError(f"{path}, line {lines.index('') + 1}: the line is empty, but values go by position.")
    source = FixedColumns("lines", columns, place)
    source.is_text = True
    return source


def _is_keyed(pairs: list[list[str]]) -> bool:
    """Ids differ from line to line, whereas the first words of values such as "New York" recur."""
    keyed = [pair for pair in pairs if len(pair) == 2]
    return 4 * len(keyed) > 3 * len(pairs) and 4 * len({pair[0] for pair in keyed}) > 3 * len(keyed)
