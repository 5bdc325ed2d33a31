"""What a worker does: read one shard, or merge two states."""

import copy
import os
from collections.abc import Mapping
from typing import Any

from jaeda.core.errors import InputError, collecting_warnings
from jaeda.engine.evaluator import Evaluator


class Job:
    """Not a dataclass, which Dask would search through for its own objects."""

    def __init__(self, number: int, empty: Evaluator, arguments: Mapping[str, Any]) -> None:
        self.empty, self.arguments = empty, arguments
        files = [
            str(arguments[side]) for side in ("truth", "pred") if isinstance(arguments[side], os.PathLike)
        ]
        self.name = f"Shard {number}" + (f" ({', '.join(files)})" if files else "")

    def failure(self, error: BaseException) -> Exception:
        if isinstance(error, InputError):
            return InputError(f"{self.name}: {error}")
        return RuntimeError(f"{self.name} failed with {type(error).__name__}: {error}")


def is_lazy(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def read_shard(job: Job, computed: Mapping[str, Any] | None = None) -> Evaluator:
    """`computed` replaces lazy arguments that a Dask cluster has worked out. An empty shard adds nothing."""
    arguments = {**job.arguments, **(computed or {})}
    if lazy := {name: value for name, value in arguments.items() if is_lazy(value)}:
        import dask

        arguments |= dask.compute(lazy)[0]
    evaluator = copy.copy(job.empty)
    with collecting_warnings():  # They travel with the state.
        evaluator._add(**arguments)
    evaluator._keywords = {}  # Data that every shard shares need not travel back.
    return evaluator


def merge_two(earlier: Evaluator, later: Evaluator) -> Evaluator:
    return copy.copy(earlier).merge(later)  # Dask may run this again on the same input.
