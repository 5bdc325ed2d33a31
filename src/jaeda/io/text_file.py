"""A text file as blocks of whole lines, so that memory stays bounded and every row knows its line."""

import codecs
import io
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.rows import Array
from jaeda.core.threads import spans
from jaeda.io.open import opened, read_bytes

BLOCK_BYTES = 1 << 24
CACHED_BYTES = 1 << 18
_HEAD_BYTES = 1 << 16
_MOST_LINES_IN_A_CELL = 10_000


class TextFile:
    """`head` is its first lines, and `is_short` says that they are all."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.held = None if path.is_file() else read_bytes(path)  # A pipe can be read only once.
        self._read_head()
        if b"\n" not in self.head and b"\r" in self.head and b"\0" not in self.head:
            self.held = self.head.replace(b"\r", b"\n")  # As Excel for the Mac ends lines.
            self._read_head()

    def _read_head(self) -> None:
        with self._opened() as stream:
            self.head = stream.read(_HEAD_BYTES) + stream.readline() + stream.readline()
            self.is_short = not stream.read(1)

    def _opened(self) -> AbstractContextManager[IO[bytes]]:
        return opened(self.path) if self.held is None else nullcontext(io.BytesIO(self.held))

    def blocks(self, skipped_lines: int, quotes: bool) -> Iterator[tuple[bytes, bool]]:
        with self._opened() as stream:
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            for _ in range(skipped_lines):
                stream.readline()
            yield from blocks_of(stream, BLOCK_BYTES, quotes)

    def decoded(self, block: bytes, first_line: int) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            line = first_line + block.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.path}, line {line}: the text is not UTF-8. Save the file as UTF-8."
            ) from None

    def place(self, lines: "Sequence[int] | Array", index: int) -> str:
        return f"{self.path}, line {lines[index]}" if index < len(lines) else str(self.path)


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
