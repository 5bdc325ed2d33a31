"""A text file as blocks of whole lines, so that memory stays bounded and every row knows its line."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

import numpy as np

from jaeda.core.threads import spans
from jaeda.io.open import opened_utf8

BLOCK_BYTES = 1 << 24
CACHED_BYTES = 1 << 18
_HEAD_BYTES = 1 << 16
_MOST_LINES_IN_A_CELL = 10_000


class TextFile:
    """`head` is its first lines, and `is_short` says that they are all. `content` stands in for the file."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path, self._content = path, content
        if content is None and not path.is_file():
            with opened_utf8(path) as stream:
                self._content = stream.read()
        self._read_head()
        if b"\n" not in self.head and b"\r" in self.head:
            self._content = self.head.replace(b"\r", b"\n")  # As Excel for the Mac ends lines.
            self._read_head()

    def _read_head(self) -> None:
        with self._opened() as stream:
            self.head = stream.read(_HEAD_BYTES) + stream.readline() + stream.readline()
            self.is_short = not stream.read(1)

    def _opened(self) -> AbstractContextManager[IO[bytes]]:
        return opened_utf8(self.path) if self._content is None else nullcontext(io.BytesIO(self._content))

    def blocks(self, skipped_lines: int, quotes: bool) -> Iterator[tuple[bytes, bool]]:
        with self._opened() as stream:
            for _ in range(skipped_lines):
                stream.readline()
            yield from blocks_of(stream, BLOCK_BYTES, quotes)


def blocks_of(stream: IO[bytes], size: int, quotes: bool) -> Iterator[tuple[bytes, bool]]:
    """Whole lines, and whether they are the last. With `quotes`, no block ends inside a quoted cell."""

    def read() -> bytes:
        parts = [stream.read(size), stream.readline()]
        marks = sum(count(part, '"') for part in parts if quotes and b'"' in part)
        while marks % 2 and parts[-1] and len(parts) < _MOST_LINES_IN_A_CELL:  # A stray quote never closes.
            parts.append(stream.readline())
            marks += parts[-1].count(b'"')
        return b"".join(parts) if parts[1] else parts[0]

    block = read()
    while following := read():
        yield block, False
        block = following
    yield block, True


def count(block: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    codes, code = np.frombuffer(block, np.uint8), ord(character)
    return sum(int(np.count_nonzero(codes[chunk] == code)) for chunk in spans(len(codes), CACHED_BYTES))
