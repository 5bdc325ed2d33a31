"""Atomic writes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from jaeda.core.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A stream whose bytes replace the file all at once, or not at all. The file keeps its mode."""
    target = Path(path)
    try:
        is_device = target.exists() and not target.is_file() and not target.is_dir()
        with open(target, "wb") if is_device else _drafting(target.resolve()) as stream:
            yield stream  # A pipe or a device must not be replaced.
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _drafting(target: Path) -> Iterator[IO[bytes]]:
    draft = target.with_name(f".jaeda-{os.urandom(6).hex()}.tmp")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        # The draft of a private file is never open to others.
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if mode is not None:
            draft.chmod(mode)
        os.replace(draft, target)
    finally:
        if draft.exists():
            draft.unlink()
