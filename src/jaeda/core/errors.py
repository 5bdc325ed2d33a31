"""Errors and warnings."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_collected: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class InputError(ValueError):
    """The input cannot be evaluated. The message names the cause and the place."""

    __module__ = "jaeda"


class JaedaWarning(UserWarning):
    """The number stands, but there is something about it that you should know."""

    __module__ = "jaeda"


def warn(message: str) -> None:
    """Gives the message to the innermost `collecting_warnings`, or else to Python's warnings."""
    collected = _collected.get()
    if collected is not None:
        if message not in collected:
            collected.append(message)
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, JaedaWarning, stacklevel=level)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Holds back what `warn` is given, each message once."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def listing(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted for a message."""
    remaining = iter(values)
    shown = ", ".join(quoted(value) for value in islice(remaining, most))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more:,} more" if more else shown


def quoted(value: object) -> str:
    """A user's value as a message shows it: short, and with control characters escaped."""
    if type(value).__module__ == "numpy" and not getattr(value, "ndim", 1):
        value = value.item()  # type: ignore[attr-defined]
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def sentence_case(place: str) -> str:
    """A place as the first words of a sentence."""
    return "T" + place[1:] if place.startswith("the ") else place


def nearest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "no such name": the closest known one, or else what there is."""
    from difflib import get_close_matches

    folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"Choose from {listing(folded.values(), 25)}." if folded else "There are none."
