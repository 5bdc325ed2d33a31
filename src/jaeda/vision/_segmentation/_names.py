"""The names of the classes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaeda.core.arrays import as_list
from jaeda.core.errors import InputError, quoted
from jaeda.io.files import read_json, read_lines, suffix_of

LABEL_LIMIT = 2**31
_NUMBERED = re.compile(r"(-?[0-9]{1,10})[\s,:;]+(\S.*)")


def read_class_names(given: Any) -> dict[str, str]:
    """From a sequence, a mapping from label, a JSON file of either, a table, or a file of lines."""
    source = "class_names"
    if isinstance(given, os.PathLike):
        path = Path(given)
        source, given = str(path), _READERS.get(suffix_of(path), _names_by_line)(path)
    if isinstance(given, Mapping):
        given = given.get("id2label", given)  # A transformers configuration.
    named: dict[str, str] = {}
    for label, name in given.items() if isinstance(given, Mapping) else enumerate(as_list(given, source)):
        if not _is_label(str(label)) or not isinstance(name, str):
            raise InputError(
                f"{source} must give a text for each label, but has {quoted(label)}: {quoted(name)}."
            )
        if named.setdefault(str(int(label)), name.strip()) != name.strip():
            raise InputError(f"{source} gives the label {int(label)} two names.")
    if not named:
        raise InputError(f"{source} names no class.")
    return named


def _is_label(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 12 and abs(int(text)) < LABEL_LIMIT


def _names_by_line(path: Path) -> dict[str, str]:
    """Each line is the next class's name, or else each is a label and its name."""
    lines = [line.strip() for line in read_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    parts = {number: _NUMBERED.fullmatch(line) for number, line in enumerate(lines, 1) if line}
    numbered = {number: found for number, found in parts.items() if found}
    if len(numbered) > len(parts) / 2:
        named: dict[str, str] = {}
        for number in parts:
            if number not in numbered or str(int(numbered[number][1])) in named:
                raise InputError(
                    f"{path}, line {number}: expected a new label and its name, as on the others."
                )
            named[str(int(numbered[number][1]))] = numbered[number][2]
        return named
    if "" in lines:
        raise InputError(
            f"{path}, line {lines.index('') + 1} is empty. Remove it, or start each line with its label."
        )
    return {str(label): name for label, name in enumerate(lines)}


def _names_in_table(path: Path) -> dict[Any, str]:
    from jaeda.io.tables import open_table

    table = open_table(path)
    name = table.usual("name", "class_name", "class", "label")
    if len(table.names) == 1:
        return dict(enumerate(table.read({name: "text"})[name].to_list()))
    label = table.usual("id", "idx", "index", "class_id", "label_id")
    rows = table.read({label: "label", name: "text"})
    named: dict[Any, str] = {}
    for row, (key, text) in enumerate(zip(rows.labels(label).tolist(), rows[name], strict=True)):
        if named.setdefault(key, text) != text:
            raise InputError(f"The label {quoted(key)} gets a second name at {rows.place(row)}.")
    return named


_READERS = {".json": read_json, ".csv": _names_in_table, ".tsv": _names_in_table, ".parquet": _names_in_table}
