"""What holds for every file of one evaluation, so that no reader can forget it."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from jaeda.core.errors import InputError, quoted


class FileScope(NamedTuple):
    encoding: str
    pipes: dict[Path, bytes]
    """What pipes and standard input gave, since each can be read only once."""


_scope: ContextVar[FileScope | None] = ContextVar("file_scope", default=None)


def file_scope() -> FileScope:
    return _scope.get() or FileScope("utf-8", {})


@contextmanager
def reading_files(encoding: object = None) -> Iterator[None]:
    """Inside it, text files have this encoding, and a pipe can be opened many times. Scopes may nest."""
    outer = file_scope()
    token = _scope.set(outer if encoding is None else outer._replace(encoding=_codec(encoding)))
    try:
        yield
    finally:
        _scope.reset(token)


def _codec(name: object) -> str:
    try:
        "".encode(str(name))  # Refuses codecs that are not for text, such as base64.
        return codecs.lookup(str(name)).name
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quoted(name)}. Try utf-8, cp949 or utf-16.") from None
