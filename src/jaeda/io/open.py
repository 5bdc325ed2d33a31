"""The one opener: files, pipes and standard input, gzipped or not, as bytes or as text."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from jaeda.core.errors import InputError, warn
from jaeda.core.file_scope import file_scope

_GZIP = b"\x1f\x8b\x08"
_ADVICE = "Name its encoding with --encoding (encoding= in Python), such as cp949 or utf-16."


def suffix_of(path: Path) -> str:
    """The lower-case suffix that names the format: ".csv" for "Scores.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_stdin(path: Path) -> bool:
    return str(path) == "-" and not os.path.lexists(path)


def is_plain_file(path: Path) -> bool:
    """True if the bytes on disk are the content, so that a library may open or map the file itself."""
    with _stored(path) as stream:
        return not isinstance(stream, io.BytesIO) and stream.read(3) != _GZIP


@contextmanager
def _stored(path: Path) -> Iterator[IO[bytes]]:
    import zlib

    try:
        pipes = file_scope().pipes
        if not path.is_file() and path not in pipes:
            pipes[path] = sys.stdin.buffer.read() if is_stdin(path) and sys.stdin else path.read_bytes()
        with open(path, "rb") if path.is_file() else io.BytesIO(pipes[path]) as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a binary format, unzipped. The stream can seek."""
    with _stored(path) as stream:
        is_zipped = stream.read(3) == _GZIP
        stream.seek(0)
        if is_zipped:
            import gzip

            with gzip.open(stream) as unzipped:
                yield unzipped  # type: ignore[misc]
        else:
            yield stream


def read_bytes(path: Path) -> bytes:
    with opened(path) as stream:
        return stream.read()


@contextmanager
def opened_utf8(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a text format, as UTF-8 and after any byte order mark. `decoded` finds bad ones."""
    if (encoding := file_scope().encoding) != "utf-8":
        yield io.BytesIO(_recoded(read_bytes(path), encoding, path))
        return
    with opened(path) as stream:
        start = stream.read(4)
        if b"\0" in start:  # UTF-16 of Latin letters is valid UTF-8, with a zero between them.
            raise InputError(f"{path}, line 1: the text is not UTF-8. {_ADVICE}")
        stream.seek(len(codecs.BOM_UTF8) * start.startswith(codecs.BOM_UTF8))
        yield stream


def _recoded(content: bytes, encoding: str, path: Path) -> bytes:
    """Many codecs make some text of any bytes, so a UTF-8 file among the others could pass unseen."""
    try:
        text = content.decode(encoding)
    except UnicodeError:
        text = None
    own = content.decode(errors="replace").removeprefix("\ufeff")
    if "\0" not in own and "\ufffd" not in own and own != (text or "").removeprefix("\ufeff"):
        message = (
            f"{path} seems to be UTF-8, but --encoding {encoding} holds for every file. "
            "Save them all in one encoding."
        )
        if text is None:
            raise InputError(message)
        warn(message)
    return (text or _decoded(content, encoding, path, 1)).removeprefix("\ufeff").encode()


def mapped_utf8(path: Path) -> memoryview:
    """All that `opened_utf8` gives, without a copy where the file can be mapped."""
    import mmap

    with opened_utf8(path) as stream:
        if isinstance(stream, io.BufferedReader) and path.stat().st_size:
            return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))[stream.tell() :]
        return memoryview(stream.read())


def decoded(content: bytes, path: Path, first_line: int = 1) -> str:
    """Some of what `opened_utf8` gave, as text."""
    return _decoded(content, "utf-8", path, first_line)


def _decoded(content: bytes, encoding: str, path: Path, first_line: int) -> str:
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        line = first_line + content.count(b"\n", 0, getattr(error, "start", 0))
        name = "UTF-8" if encoding == "utf-8" else encoding
        raise InputError(f"{path}, line {line}: the text is not {name}. {_ADVICE}") from None


def read_text(path: Path) -> str:
    with opened_utf8(path) as stream:
        return decoded(stream.read(), path)


def read_lines(path: Path) -> list[str]:
    """Only a newline (LF or CRLF) ends a line, and the last line needs none."""
    text = read_text(path)
    if "\n" not in text and "\r" in text.rstrip("\r"):
        raise InputError(f"{path}: its lines end in a bare carriage return. Save it with LF or CRLF.")
    return _lines(text)


def read_record_lines(path: Path) -> list[str]:
    """For formats whose records cannot hold a carriage return: in a file with no newline, it ends a line."""
    text = read_text(path)
    return _lines(text if "\n" in text else text.replace("\r", "\n"))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
