"""How a file's format is told. A task lists its formats; the shared ones are in `table_formats`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from jaeda.core.inputs import Keyword
from jaeda.io.open import opened, opened_utf8, suffix_of

Reader = TypeVar("Reader", covariant=True)

_HEAD_BYTES = 1 << 16
_TWO_OBJECTS = re.compile(r"\}[ \t]*[\r\n]\s*\{")


class Head:
    """The start of a file, read only if it is asked for. That of a folder is empty."""

    def __init__(self, path: Path) -> None:
        self.path, self.suffix, self.is_folder = path, suffix_of(path), path.is_dir()

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, by which a binary format is told."""
        if self.is_folder:
            return b""
        with opened(self.path) as stream:
            return stream.read(16)

    @cached_property
    def text(self) -> str:
        """Whole lines, at least two, without the white space before the first."""
        if self.is_folder:
            return ""
        with opened_utf8(self.path) as stream:
            start = stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES << 6)
            return (start + stream.readline(_HEAD_BYTES)).decode(errors="replace").lstrip()

    @cached_property
    def lines(self) -> list[str]:
        """The first few hundred that are not blank."""
        return [line for line in re.split(r"[\r\n]+", self.text, maxsplit=200)[:200] if line.strip()]

    @property
    def is_json_lines(self) -> bool:
        """Within one JSON value, two objects never follow each other without a comma."""
        return self.text.startswith("{") and bool(_TWO_OBJECTS.search(self.text))


@dataclass(frozen=True)
class Format(Generic[Reader]):
    name: str
    """As `--format` and a result's reading spell it."""

    read: Reader
    suffixes: Sequence[str] = ()
    tells: Callable[[Head], object] | None = None
    """True if the content shows this format, whatever the suffix."""

    def holds(self, head: Head) -> bool:
        return head.suffix in self.suffixes or bool(self.tells and self.tells(head))


def format_of(path: Path, formats: Sequence[Format[Reader]], named: str | None = None) -> Format[Reader]:
    """The named one; or the first that has the file's suffix or is told by its content; or else the last."""
    if found := [each for each in formats if each.name == named]:
        return found[0]
    head = Head(path)
    return next((each for each in formats[:-1] if each.holds(head)), formats[-1])


def format_keyword(*choices: str) -> Keyword:
    text = "How to read the files. By default, each one's name and first lines tell."
    return Keyword("format", text, "text", choices=choices)
