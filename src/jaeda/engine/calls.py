"""One call from data to a result."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaeda.core.errors import InputError, collecting_warnings, listing, quoted, warn
from jaeda.core.task import Task
from jaeda.engine.comparing import compared
from jaeda.engine.evaluator import Evaluator, Specs
from jaeda.engine.scoring import scored
from jaeda.engine.tags import columns_of
from jaeda.engine.tasks import find_task
from jaeda.inference.settings import Method, Settings, Test
from jaeda.results.result import Comparison, Result


def evaluate(
    task: str,
    truth: Any,
    pred: Any = None,
    metrics: Specs = None,
    *,
    ci: float | None = None,
    resamples: int = 1000,
    seed: int = 0,
    method: Method | None = None,
    ids: Any = None,
    by: Any = None,
    cluster: Any = None,
    **keywords: Any,
) -> Result:
    """Many metrics from one pass over the data, which is in memory or a `pathlib.Path`.

    metrics: specs such as "f1(average=macro)" or "ndcg@10"; by default the task's usual set.
    ci: the level of the intervals, such as 0.95.
    ids: a name for each unit. A repeated id counts once.
    by: a value for each unit, to score each slice too; or a frame, dict or list of several columns.
    cluster: a value for each unit, such as its speaker, if units are only independent between clusters.
    keywords: options for every metric that has them, further data, and how to read the files.

    `by` and `cluster` may also name a column of the input, map each id to its value, or be a side file.
    """
    settings = Settings.of(ci, resamples, seed, method)
    evaluator = Evaluator(task, metrics, **keywords)
    evaluator.update(truth, pred, ids=ids, by=by, cluster=cluster)
    return scored(evaluator._system(pred.name if isinstance(pred, Path) else "prediction"), settings)


def compare(
    task: str,
    truth: Any,
    systems: Mapping[str, Any],
    metrics: Specs = None,
    *,
    ci: float | None = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    method: Method | None = None,
    test: Test | None = None,
    ids: Any = None,
    by: Any = None,
    cluster: Any = None,
    **keywords: Any,
) -> Comparison:
    """Scores each named prediction as `evaluate` does, and tests it against the first.

    `systems` may also be a frame with a column for each.
    Data that belongs to a prediction, such as `lower`, may be a dict with a value for each system.
    """
    settings = Settings.of(ci, resamples, seed, method, test)
    if hasattr(systems, "columns"):
        systems = columns_of(systems)
    _check_systems(systems)
    truth, ids, by, cluster = map(_rereadable, (truth, ids, by, cluster))
    keywords = {name: _rereadable(value) for name, value in keywords.items()}
    states = []
    for name, pred in systems.items():
        evaluator = Evaluator(task, metrics, **keywords_of(name, systems, find_task(task), keywords))
        with naming(str(name)):
            evaluator.update(truth, pred, ids=ids, by=by, cluster=cluster)
        states.append(evaluator._system(str(name)))
    return compared(states, settings)


def compare_evaluators(
    evaluators: Mapping[str, Evaluator],
    *,
    ci: float | None = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    method: Method | None = None,
    test: Test | None = None,
) -> Comparison:
    """Tests each named evaluator against the first. They pair by id, or else by the order of their units."""
    settings = Settings.of(ci, resamples, seed, method, test)
    _check_systems(evaluators)
    for name, evaluator in evaluators.items():
        if not isinstance(evaluator, Evaluator):
            raise InputError(
                f"{quoted(name)} is not an Evaluator. To compare predictions, use jaeda.compare."
            )
    comparison = compared([evaluator._system(str(name)) for name, evaluator in evaluators.items()], settings)
    if next(iter(comparison.systems.values())).ids is None:
        message = (
            "The units have no ids, so they pair by position: each evaluator must have got the same order."
        )
        warn(message)
        return replace(comparison, warnings=[*comparison.warnings, message])
    return comparison


def _rereadable(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def _check_systems(systems: Any) -> None:
    if not isinstance(systems, Mapping) or len({str(name) for name in systems}) < max(2, len(systems)):
        raise InputError("A comparison needs a dict of two or more named systems, with the baseline first.")


def keywords_of(
    name: str, systems: Mapping[str, Any], task: Task, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """The keywords as one of the systems gets them."""
    own = dict(keywords)
    for key, value in keywords.items():
        if key in task.keywords and task.keywords[key].per_system and isinstance(value, Mapping):
            if value.keys() != systems.keys():
                raise InputError(
                    f"{key} needs a value for each of {listing(systems)}, not for {listing(value)}."
                )
            own[key] = value[name]
    return own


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
