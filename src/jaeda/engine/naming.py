"""Whose fault it is, among several systems or shards."""

from collections.abc import Iterator
from contextlib import contextmanager

from jaeda.core.errors import InputError, collecting_warnings, warn


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Says which system or shard an error or a warning is about."""
    try:
        with collecting_warnings() as said:
            yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    for message in said:
        warn(f"{source}: {message}")
