"""The one JSON reader. It takes the NaN that Python writes, since a field with one may be unused."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jaeda.core.errors import InputError, quoted, warn
from jaeda.io.open import read_record_lines, read_text


def parse_json(text: str, source: object, first_line: int = 1) -> Any:
    import msgspec

    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return _by_python(text, source, first_line)  # Slower, but it takes NaN and names the line.


def _by_python(text: str, source: object, first_line: int, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        line, cause = getattr(error, "lineno", 1), getattr(error, "msg", "it is too deep or too long")
        raise InputError(f"{source}, line {first_line + line - 1}: not valid JSON ({cause}).") from None


def read_json(path: Path, *, keys_are_ids: bool = False) -> Any:
    """A parser keeps only the last of a repeated key. With `keys_are_ids`, it is a repeated id instead."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(made := dict(pairs)) < len(pairs):
            seen: dict[str, Any] = {}
            for key, value in pairs:
                if key in seen and seen[key] != value:
                    raise InputError(f"The id {quoted(key)} is repeated with different data in {path}.")
                seen[key] = value
            warn(f"Repeated ids with identical data count once; some are dropped from {path}.")
        return made

    text = read_text(path)
    return _by_python(text, path, 1, object_pairs_hook=once_each) if keys_are_ids else parse_json(text, path)


def parse_json_lines(lines: Iterable[str], source: object, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """The number and the value of every line that is not blank."""
    numbered = enumerate(lines, first_line)
    return ((number, parse_json(line, source, number)) for number, line in numbered if line.strip())


def read_json_lines(path: Path) -> list[tuple[int, Any]]:
    return list(parse_json_lines(read_record_lines(path), path))
