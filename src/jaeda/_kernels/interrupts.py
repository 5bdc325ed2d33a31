"""How a long kernel on a worker thread learns of Ctrl-C, which only the main thread sees."""

from collections.abc import Sequence
from contextvars import ContextVar

abandoned: ContextVar[Sequence[BaseException]] = ContextVar("abandoned", default=())
"""Set by whoever shares work between threads, to a list that stays empty while the work is wanted."""


def stop_if_abandoned() -> None:
    if abandoned.get():
        raise InterruptedError
