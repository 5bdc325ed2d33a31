"""Files that say which slice or cluster each unit belongs to, for tasks whose own files have no columns."""

from pathlib import Path
from typing import TypeAlias

import numpy as np

from jaeda.core.arrays import Place, as_labels
from jaeda.core.errors import InputError, quoted
from jaeda.core.rows import Array, Coded, differing, take
from jaeda.io.names import folded, is_id_name
from jaeda.io.open import read_record_lines, suffix_of
from jaeda.io.sources import Kind
from jaeda.io.tables import open_table

Labels: TypeAlias = "Array | Coded"
_TABLES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".json")


def read_side_file(path: Path) -> tuple[list[str] | None, dict[str, Labels]]:
    """The ids, or None if the values go by position, and each column's labels.

    A table has a header, and is keyed by its id column if it has several. Any other file has none: it holds
    one value a line, or an id and a value as Kaldi's utt2spk does, and its column is named after the file.
    """
    ids, columns, place = _table(path) if suffix_of(path) in _TABLES else _plain(path)
    if ids is not None and len(set(ids)) < len(ids):
        return _without_repeats(ids, columns, place)
    return ids, columns


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _table(path: Path) -> tuple[list[str] | None, dict[str, Labels], Place]:
    table = open_table(path)
    names = [name for name in table.names if name]
    key = None
    if len(names) > 1:
        keys = [name for name in names if folded(name) == "id"] or list(filter(is_id_name, names)) or names
        key = keys[0]
    values = [name for name in names if name != key]
    kinds: dict[str, Kind] = dict.fromkeys(values, "id")  # As numbers, 1.1 and 1.10 would be one slice.
    piece = table.read(kinds if key is None else {**kinds, key: "text"})
    if not len(piece):
        raise InputError(f"{path} has a header but no rows.")
    unnamed = not table.has_header and len(values) == 1
    columns = {_stem(path) if unnamed else name: piece.labels(name) for name in values}
    return None if key is None else piece[key].to_list(), columns, piece.place


def _plain(path: Path) -> tuple[list[str] | None, dict[str, Labels], Place]:
    import polars as pl

    from jaeda.io.csv.cells import Cells, tidied

    lines = [line.strip() for line in read_record_lines(path)]
    numbers = [number for number, line in enumerate(lines, 1) if line]
    if not numbers:
        raise InputError(f"{path} is empty.")

    def place(index: int) -> str:
        return f"{path}, line {numbers[index]}"

    values = [line for line in lines if line]
    pairs = [value.split(maxsplit=1) for value in values]
    ids = None
    if _is_keyed(pairs):
        if (lone := next((index for index, pair in enumerate(pairs) if len(pair) < 2), None)) is not None:
            raise InputError(f"{place(lone)}: the id {quoted(pairs[lone][0])} has no value.")
        ids, values = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    elif numbers[-1] != len(numbers):
        line = lines.index("") + 1
        raise InputError(f"{path}, line {line}: the line is empty, but values go by position.")
    cells, text = Cells(), tidied(pl.Series(_stem(path), values))
    column = cells.in_form(text, cells.form_of(text, True, place), place)
    return ids, {_stem(path): as_labels(column, str(path), place=place)}, place


def _is_keyed(pairs: list[list[str]]) -> bool:
    """Ids differ from line to line, whereas the first words of values such as "New York" recur."""
    keyed = [pair for pair in pairs if len(pair) == 2]
    return 4 * len(keyed) > 3 * len(pairs) and 4 * len({pair[0] for pair in keyed}) > 3 * len(keyed)


def _without_repeats(
    ids: list[str], columns: dict[str, Labels], place: Place
) -> tuple[list[str], dict[str, Labels]]:
    firsts: dict[str, int] = {}
    earlier = np.array([firsts.setdefault(name, index) for index, name in enumerate(ids)])
    for column in columns.values():
        if (clashes := differing(column, earlier, np.arange(len(ids)))).any():
            index = int(clashes.argmax())
            raise InputError(f"{place(index)}: the id {quoted(ids[index])} is repeated with different data.")
    kept = np.array(list(firsts.values()))
    return list(firsts), {name: take(column, kept) for name, column in columns.items()}
