"""Bytes, text, lines and JSON from files, and atomic writes. Any text file may be gzipped."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from jaeda.core.errors import InputError


def suffix_of(path: Path) -> str:
    """The lower-case suffix that names the format: ".csv" for "Scores.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes as a stream, unzipped if its name ends in .gz."""
    import gzip
    import zlib

    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_bytes(path: Path) -> bytes:
    """The whole file, without a UTF-8 byte order mark."""
    with opened(path) as stream:
        return stream.read().removeprefix(codecs.BOM_UTF8)


def decoded(content: bytes, path: Path) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return decoded(read_bytes(path), path)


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


def read_json(path: Path) -> Any:
    return _parsed(read_text(path), str(path))


def read_json_lines(path: Path) -> list[tuple[int, Any]]:
    """The number and the value of every line that is not blank."""
    numbered = enumerate(read_record_lines(path), 1)
    return [(number, _parsed(line, f"{path}, line {number}")) for number, line in numbered if line.strip()]


def _parsed(text: str, place: str) -> Any:
    import msgspec

    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON ({error}).") from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A stream whose bytes replace the file all at once, or not at all."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        with open(target, "wb") as stream:  # A pipe or a device must not be replaced.
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if draft.exists():
            draft.unlink()
