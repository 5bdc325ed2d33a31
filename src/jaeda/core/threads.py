"""Spreads kernel calls over threads. Callers cut work by its size alone, so results ignore the count."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

from jaeda._kernels.interrupts import abandoned
from jaeda.core.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_Jobs: TypeAlias = SimpleQueue[Callable[[], None]]

_pools: dict[int, _Jobs] = {}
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
    interrupted: list[BaseException] = []
    waiting = list(range(len(items) - 1, -1, -1))

    def work(busy: threading.Lock) -> None:
        _inside.set(True)
        abandoned.set(interrupted)
        with busy:
            while not failures:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                try:
                    outcomes[index] = function(items[index])
                except Exception as error:
                    failures[index] = error

    mine, *others = [threading.Lock() for _ in range(min(threads, len(items)))]
    jobs = _pool(threads - 1)
    try:
        for busy in others:
            jobs.put(partial(copy_context().run, work, busy))
        copy_context().run(work, mine)
        _wait_for(others)
    except BaseException as error:  # After Ctrl-C the other threads stop, and take nothing new.
        waiting.clear()
        interrupted.append(error)
        _wait_for(others)
        raise
    if failures:
        raise failures[min(failures)]
    return [outcomes[index] for index in range(len(items))]


def _wait_for(locks: Sequence[threading.Lock]) -> None:
    for busy in locks:
        with busy:  # Free once that thread is done, or if it never began.
            pass


def _pool(size: int) -> _Jobs:
    """Threads that serve a queue. An executor's futures would cost as much as a third of a 1080p PSNR."""
    if size not in _pools:
        _pools[size] = SimpleQueue()
        for _ in range(size):
            threading.Thread(target=_serve, args=(_pools[size],), name="jaeda", daemon=True).start()
    return _pools[size]


def _serve(jobs: _Jobs) -> None:
    while True:
        jobs.get()()
