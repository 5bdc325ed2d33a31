"""Spreads kernel calls over threads. Callers cut work by its size alone, so results ignore the count."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, TypeVar

from jaeda.core.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_pools: dict[int, "ThreadPoolExecutor"] = {}
_inside: ContextVar[bool] = ContextVar("inside_parallel_map", default=False)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)  # A child has the pools but not their threads.


def thread_count() -> int:
    """JAEDA_THREADS, or else the cores that this process may use."""
    if setting := os.environ.get("JAEDA_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"JAEDA_THREADS must be a whole number above 0, not {setting!r}.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(size: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover `size`."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def parallel_map(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`[function(item) for item in items]`, shared between this thread and the pool.

    The error raised is that of the earliest failing item. Nested calls stay on their thread.
    """
    if len(items) < 2 or _inside.get() or (threads := thread_count()) == 1:
        return [function(item) for item in items]
    outcomes: dict[int, Outcome] = {}
    failures: dict[int, Exception] = {}
    waiting = list(reversed(range(len(items))))
    lock = threading.Lock()

    def work() -> None:
        _inside.set(True)
        while True:
            with lock:
                if not waiting or failures:
                    return
                index = waiting.pop()
            try:
                outcomes[index] = function(items[index])
            except Exception as error:
                failures[index] = error

    pool = _pool(threads - 1)
    others = [pool.submit(copy_context().run, work) for _ in range(min(threads, len(items)) - 1)]
    try:
        copy_context().run(work)
    finally:
        with lock:
            waiting.clear()  # After Ctrl-C the other threads take nothing new.
    for other in others:
        if not other.cancel():
            other.result()
    if failures:
        raise failures[min(failures)]
    return [outcomes[index] for index in range(len(items))]


def _pool(size: int) -> "ThreadPoolExecutor":
    if size not in _pools:
        from concurrent.futures import ThreadPoolExecutor

        _pools[size] = ThreadPoolExecutor(size, thread_name_prefix="jaeda")
    return _pools[size]
