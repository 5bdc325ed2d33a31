"""Runs a task's command, and `jaeda merge`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from jaeda.cli.files import Glob, located, look_like_shards, names_of, shards_of, systems_of, tag_source
from jaeda.cli.flags import OPTION, option_value, task_options
from jaeda.cli.output import check_destinations, deliver, limits_of
from jaeda.core.errors import InputError
from jaeda.core.progress import track
from jaeda.core.task import Task
from jaeda.core.threads import thread_count
from jaeda.engine.calls import compare_evaluators, naming
from jaeda.engine.comparing import compared
from jaeda.engine.evaluator import Evaluator
from jaeda.engine.scoring import scored
from jaeda.engine.tags import SideFile, Slicings
from jaeda.inference.settings import Settings
from jaeda.results.result import Comparison, Result

_SMALL_FILE_BYTES = 32 << 20
_QUOTE = "If they are shards of one data set, quote the glob, as in 'part-*.csv'."


def run_task(task: Task, flags: Mapping[str, Any]) -> None:
    systems = systems_of(task, flags)
    settings = _settings(flags, len(systems))
    slicings, clusters = ([tag_source(word) for word in flags[name] or ()] for name in ("by", "cluster"))
    if len(clusters) > 1:
        raise InputError(f"--cluster is given {len(clusters)} times, but takes one value.")
    side_files = [source.path for source in (*slicings, *clusters) if isinstance(source, SideFile)]
    check_destinations(flags, [*side_files, *(v for system in systems.values() for v in system.values())])
    specs = [*(flags["metrics"] or ()), *(limit.spec for limit in limits_of(flags))]
    options = {
        name: option_value(known, flags[OPTION + name])
        for name, known in task_options(task).items()
        if flags[OPTION + name] is not None
    }
    tags = {"by": slicings and Slicings(tuple(slicings)), "cluster": clusters and clusters[0]}
    tags = {name: source for name, source in tags.items() if source}
    sharded = isinstance(next(iter(systems.values()))["truth"], Glob)
    if not sharded and flags["preds"] and (flags["workers"] or flags["scheduler"]):
        raise InputError(
            f"Workers share out shards, but these files are a truth and its predictions. {_QUOTE}"
        )
    keep_units = _keeps_units(task, flags, settings, systems)
    evaluators = {}
    with _executor(flags) if sharded else nullcontext() as executor:
        for name, system in systems.items():
            with naming(name) if len(systems) > 1 else nullcontext():
                evaluators[name] = _collected(task, system, specs, options, tags, keep_units, executor)
    if look_like_shards(flags["truth"], flags["preds"] or ()):
        for evaluator in evaluators.values():
            evaluator._remember(
                [f"{flags['truth']} is read as the truth, and the rest as predictions. {_QUOTE}"]
            )
    states = [evaluator._system(name) for name, evaluator in evaluators.items()]
    _finish(compared(states, settings) if len(states) > 1 else scored(states[0], settings), evaluators, flags)


def _collected(
    task: Task,
    system: Mapping[str, Any],
    specs: Sequence[str],
    options: Mapping[str, Any],
    tags: Mapping[str, Any],
    keep_units: bool,
    executor: Any,
) -> Evaluator:
    if (shards := shards_of(system)) is None:
        evaluator = Evaluator(task.name, specs, keep_units=keep_units, **options)
        evaluator.update(**system, **tags)
        return evaluator
    from jaeda.scale.shards import collect_shards

    triples = [(shard.pop("truth"), shard.pop("pred"), shard) for shard in shards]
    return collect_shards(
        task.name, triples, specs, executor=executor, keep_units=keep_units, **options, **tags
    )


def _settings(flags: Mapping[str, Any], systems: int) -> Settings:
    if flags["test"] and systems < 2:
        raise InputError("--test compares systems, but there is only one.")
    if flags["worst"] is not None and flags["worst"] < 1:
        raise InputError(f"--worst must be at least 1, not {flags['worst']}.")
    if flags["save_state"] == "-":
        raise InputError("--save-state writes a file, not stdout.")
    if flags["save_state"] and systems > 1:
        raise InputError("--save-state saves one system. Save each, then use `jaeda merge ... --versus ...`.")
    return Settings.of(flags["ci"], flags["resamples"], flags["seed"], flags["method"], flags["test"])


def _keeps_units(
    task: Task, flags: Mapping[str, Any], settings: Settings, systems: Mapping[str, Any]
) -> bool:
    """Tables stream through compact state unless something that was asked for needs their units."""
    system = next(iter(systems.values()))
    needs = {"--cluster": flags["cluster"], "--worst": flags["worst"], "a comparison": len(systems) > 1}
    needs["--id"] = task.streams and system.get("id_column")
    if flags["compact"]:
        if needed := [name for name, value in needs.items() if value]:
            raise InputError(f"--compact discards the units, which {needed[0]} needs.")
        return False
    truth = system["truth"]
    files = truth.files.values() if isinstance(truth, Glob) else [truth]
    # The report can say more with units, but does without them rather than run out of memory.
    richer = (flags["html"] or flags["details"]) and sum(map(os.path.getsize, files)) < _SMALL_FILE_BYTES
    return bool(not task.streams or any(needs.values()) or settings.level or flags["save_state"] or richer)


@contextmanager
def _executor(flags: Mapping[str, Any]) -> Iterator[Any]:
    workers, address = flags["workers"], flags["scheduler"]
    if workers is not None and (address or workers < 1):
        raise InputError("Give either --workers, of at least 1, or --scheduler.")
    if address:
        with _client(address) as client:
            yield client
    elif workers and workers > 1:
        with _processes(workers) as pool:
            yield pool
    else:
        yield None


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install jaeda with its dask extra.") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {address}: {error}") from None


@contextmanager
def _processes(workers: int) -> Iterator[Any]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    threads = max(1, thread_count() // workers)
    # Polars' threads do not survive a fork.
    with ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), _start_worker, (threads,)
    ) as pool:
        try:
            yield pool
        except BaseException:
            for child in multiprocessing.active_children():
                child.terminate()  # Leaving the pool would wait for their shards.
            raise


def _start_worker(threads: int) -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and ends the workers.
    os.environ["JAEDA_THREADS"] = os.environ["POLARS_MAX_THREADS"] = str(threads)


def merge_states(flags: Mapping[str, Any]) -> None:
    groups = [flags["states"], *([word] for word in flags["versus"] or ())]
    settings = _settings(flags, len(groups))
    files = [[path for word in words for path in _files(word)] for words in groups]
    check_destinations({**flags, "save_state": None}, [path for paths in files for path in paths])
    names = names_of(
        [words[0] + (f" and {len(words) - 1} more" if len(words) > 1 else "") for words in groups]
    )
    evaluators = dict(zip(names, map(_merged, files), strict=True))
    if len(groups) > 1:
        asked = {name: flags[name] for name in ("ci", "resamples", "seed", "method", "test")}
        _finish(compare_evaluators(evaluators, **asked), evaluators, flags)
    else:
        _finish(scored(evaluators[names[0]]._system(names[0]), settings), evaluators, flags)


def _files(word: str) -> list[Path]:
    found = located(word)
    return list(found.files.values()) if isinstance(found, Glob) else [found]


def _merged(paths: Sequence[Path]) -> Evaluator:
    seen: set[Path] = set()
    total = None
    for path in track(paths, "States"):
        if path.resolve() in seen:
            raise InputError(f"{path} is named twice, so its units would count twice.")
        seen.add(path.resolve())
        state = Evaluator.load(path)
        with naming(str(path)):
            total = state if total is None else total.merge(state)
    assert total is not None
    return total


def _finish(
    outcome: Result | Comparison, evaluators: Mapping[str, Evaluator], flags: Mapping[str, Any]
) -> None:
    if flags["save_state"]:
        next(iter(evaluators.values())).save(flags["save_state"])
    deliver(outcome, flags)
