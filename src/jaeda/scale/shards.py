"""One number from data in many pieces."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaeda.core.errors import InputError, quoted, warn
from jaeda.engine.evaluator import Evaluator, Specs
from jaeda.engine.scoring import scored
from jaeda.engine.tags import Tagger, as_slicings
from jaeda.inference.settings import Method, Settings
from jaeda.results.result import Result
from jaeda.scale.executors import run_jobs
from jaeda.scale.jobs import Job, is_lazy


def evaluate_shards(
    task: str,
    shards: Any,
    metrics: Specs = None,
    *,
    executor: Any = None,
    ci: float | None = None,
    resamples: int = 1000,
    seed: int = 0,
    method: Method | None = None,
    **keywords: Any,
) -> Result:
    """What `evaluate` would give on all the shards together. `collect_shards` describes the arguments."""
    settings = Settings.of(ci, resamples, seed, method)
    return scored(
        collect_shards(task, shards, metrics, executor=executor, **keywords)._system("prediction"), settings
    )


def collect_shards(
    task: str,
    shards: Any,
    metrics: Specs = None,
    *,
    executor: Any = None,
    keep_units: bool = True,
    **keywords: Any,
) -> Evaluator:
    """The merged state of all the shards, to compute, save or compare. If one fails, the error names it.

    shards: each is (truth, prediction) as data or paths; or that with a dict of its own `ids`, `by` and
        further data; or one table that holds both. A Dask DataFrame or Series stands for its partitions.
    executor: a `concurrent.futures.Executor` or a Dask client. Without one, shards are read here in turn.
    keywords: as for `evaluate`. `ids`, `by` and `cluster` name a column, or are Dask Series.
    """
    if executor is not None:
        keywords = _anchored(keywords)
    each = {
        name: value for name, value in keywords.items() if name in ("ids", "by", "cluster") or is_lazy(value)
    }
    shared = {name: value for name, value in keywords.items() if name not in each}
    empty = Evaluator(task, metrics, keep_units=keep_units, **shared)
    if is_lazy(shards) or (isinstance(shards, tuple) and shards and _is_partitioned(shards[0])):
        shards = [shards]
    if isinstance(shards, str | Mapping) or not isinstance(shards, Iterable) or hasattr(shards, "columns"):
        raise InputError(
            f"shards must be a list of (truth, prediction) pairs, not a {type(shards).__name__}."
        )
    pieces = [piece for shard in shards for piece in _partitions({**each, **_arguments(shard)})]
    if executor is not None:
        pieces = [_anchored(piece) for piece in pieces]
    if not pieces:
        raise InputError("There are no shards to evaluate.")
    if len(pieces) > 1 and (names := _by_position(empty, keywords, pieces[0])):
        raise InputError(
            f"{names[0]} goes by the units' positions, so it cannot hold for every shard. "
            "Name a column, key it by id, or give each shard its own."
        )
    total = empty._emptied().merge(
        run_jobs([Job(n, empty, piece) for n, piece in enumerate(pieces)], executor)
    )
    for message in total._warnings:
        warn(message)
    return total


def _by_position(empty: Evaluator, keywords: Mapping[str, Any], first: Mapping[str, Any]) -> list[str]:
    """Which of the keywords for all shards hold a value a unit. Shards of one size would each reuse them."""
    given = {name: value for name, value in keywords.items() if value is not None and not is_lazy(value)}
    by = given.get("by")
    if isinstance(by, Mapping):
        by = {name: value for name, value in by.items() if not is_lazy(value)}
    sides = [side for side in (first["truth"], first["pred"]) if not is_lazy(side)]
    tagger = Tagger(given.get("ids"), as_slicings(by, sides), given.get("cluster"))
    columns = [name for name, keyword in empty._task.keywords.items() if keyword.kind == "column"]
    return tagger.by_position + [n for n in columns if not isinstance(given.get(n, ""), str | Mapping)]


def _anchored(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With absolute paths, since a worker may have another working folder."""

    def anchored(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], Path):
            return [anchored(item) for item in value]
        return value.absolute() if isinstance(value, Path) else value

    return {name: anchored(value) for name, value in arguments.items()}


def _arguments(shard: Any) -> dict[str, Any]:
    if isinstance(shard, os.PathLike) or is_lazy(shard) or hasattr(shard, "columns"):
        return {"truth": shard, "pred": None}
    if isinstance(shard, tuple | list) and len(shard) in (2, 3):
        truth, pred, *more = shard
        if not more or isinstance(more[0], Mapping):
            return {**(more[0] if more else {}), "truth": truth, "pred": pred}
    raise InputError(f"A shard is (truth, prediction), a table or a pathlib.Path, not {quoted(shard)}.")


def _is_partitioned(value: Any) -> bool:
    return hasattr(type(value), "to_delayed")


def _partitions(arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    parts = {}
    for name, value in arguments.items():
        if _is_partitioned(value):
            if hasattr(type(value), "rechunk"):  # An array is cut between units only.
                parts[name] = list(
                    value.rechunk(dict.fromkeys(range(1, value.ndim), -1)).to_delayed().ravel()
                )
            else:
                parts[name] = value.to_delayed(optimize_graph=True)
    if len({len(each) for each in parts.values()}) > 1:
        counts = ", ".join(f"{name} has {len(each)}" for name, each in parts.items())
        raise InputError(f"The numbers of partitions differ: {counts}.")
    for values in zip(*parts.values(), strict=True) if parts else [()]:
        yield arguments | dict(zip(parts, values, strict=True))
