"""Metrics over batches, workers and checkpoints."""

import base64
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from jaeda.core.errors import InputError, collecting_warnings, nearest, quoted, warn
from jaeda.core.file_scope import reading_files
from jaeda.core.inputs import Inputs
from jaeda.core.plain import plain
from jaeda.core.reading import Reading, in_memory, joined_readings, restored_reading
from jaeda.engine.plan import Plan, check_known, restored_plan
from jaeda.engine.scoring import System, scored
from jaeda.engine.state import Sample, State
from jaeda.engine.tags import Tagger, as_slicings
from jaeda.engine.tasks import find_task
from jaeda.inference.settings import Method, Settings
from jaeda.results.result import Result

Specs = str | Iterable[str] | None
_MOST_WARNINGS = 100


class Evaluator:
    """Collects batches, and gives the value that one call on all the data would.

    `metrics` are specs; without them the task's usual set is reported. A keyword is an option for every
    metric that has it, or further data that holds for every batch, such as `history`.

    With `keep_units=False` the state is compact: constant in size for additive metrics. It then refuses
    what needs units: ids, clusters, comparisons and most bootstrap intervals.
    """

    __module__ = "jaeda"

    def __init__(self, task: str, metrics: Specs = None, *, keep_units: bool = True, **keywords: Any) -> None:
        self._task = find_task(task)
        self._keep_units = keep_units
        self._keywords = {name: value for name, value in keywords.items() if name in self._task.keywords}
        self._options = {name: value for name, value in keywords.items() if name not in self._keywords}
        check_known(self._task, self._options)
        specs = [metrics] if isinstance(metrics, str) else list(() if metrics is None else metrics)
        defaults = specs or self._task.default_metrics
        self._data_decides = callable(defaults)
        self._plan = None if callable(defaults) else Plan.of(self._task, defaults, self._options)
        self._state: State | None = None
        self._warnings: list[str] = []
        self._reading: Reading | None = None

    @property
    def task(self) -> str:
        return self._task.name

    @property
    def units(self) -> int:
        """How many units have been added, repeated ids included."""
        return self._state.units if self._state else 0

    def __repr__(self) -> str:
        specs = [choice[0].spec for choice in self._plan.choices] if self._plan else "with the usual metrics"
        return f"<jaeda.Evaluator {self.task} {specs}, {self.units:,} units>"

    def update(
        self,
        truth: Any,
        pred: Any = None,
        *,
        ids: Any = None,
        by: Any = None,
        cluster: Any = None,
        **data: Any,
    ) -> None:
        """Adds a batch. It keeps a copy of what it needs, and stays as it was if the batch is refused."""
        if not self._add(truth, pred, ids=ids, by=by, cluster=cluster, **data):
            raise self._task.empty()

    def _add(
        self, truth: Any, pred: Any, *, ids: Any = None, by: Any = None, cluster: Any = None, **data: Any
    ) -> bool:
        """False if there were no units."""
        task, plan, state = self._task, self._plan, self._state
        reading = self._reading
        for name in data.keys() - task.keywords.keys():
            hint = nearest(name, [*task.keywords, "ids", "by", "cluster"])
            raise InputError(f"update takes no {quoted(name)}; options go to Evaluator(...). {hint}")
        keywords, metrics = {**self._keywords, **data}, plan.metrics if plan else ()
        with collecting_warnings() as warnings, reading_files(keywords.get("encoding")):
            tagger = Tagger(ids, as_slicings(by, (truth, pred)), cluster)
            inputs = Inputs(truth, pred, keywords, metrics, tagger.columns, not self._keep_units)
            inputs.has_user_ids, inputs.uses_defaults = ids is not None, self._data_decides
            for batch in task.batches(inputs):
                if plan is None:
                    plan = Plan.of(
                        task,
                        task.default_metrics(batch) if callable(task.default_metrics) else (),
                        self._options,
                    )
                    task.check_keywords(inputs.keywords, plan.metrics)
                state = state or self._empty_state(plan)
                if state.compact and tagger.needs_units:
                    raise InputError(f"{tagger.needs_units[0]} needs units, which keep_units=False discards.")
                rows = [statistic.extract(batch) for statistic in plan.statistics]
                reading = joined_readings(
                    reading, batch.reading or in_memory(truth is not None, pred is not None)
                )
                state = state.with_batch(Sample(batch.size, rows, tagger.tags(batch)))
            tagger.finish()
        if state is self._state:
            return False
        fresh = [message for message in warnings if message not in self._warnings]
        for message in fresh:
            warn(message)  # Before the state changes, since a filter may turn this into an error.
        self._plan, self._state, self._reading = plan, state, reading
        self._remember(fresh)
        return True

    def _remember(self, warnings: Sequence[str]) -> None:
        # A warning for each batch must not make compact state grow.
        self._warnings = list(dict.fromkeys([*self._warnings, *warnings]))[:_MOST_WARNINGS]

    def _empty_state(self, plan: Plan) -> State:
        ordered = any(statistic.order_matters for statistic in plan.statistics)
        return State(plan.statistics, compact=not self._keep_units and not ordered, runs={})

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Adds the other's units to this evaluator, and returns this one."""
        if not isinstance(other, Evaluator):
            raise InputError(f"Can merge only another Evaluator, not {quoted(other)}.")
        if other.task != self.task:
            raise InputError(f"Cannot merge states of different tasks: {self.task} and {other.task}.")
        if other._keep_units != self._keep_units:
            raise InputError("Cannot merge a full state and a compact one: keep_units differs.")
        if not (self._plan and other._plan) and self._usual_options() != other._usual_options():
            raise InputError("Cannot merge states with different metrics or options.")
        if other._plan is not None:
            plan = self._plan or other._plan
            passes = plan.passes_in(other._plan)
            if other._state is not None:
                self._state = (self._state or self._empty_state(plan)).merged(other._state, passes)
                self._plan, self._reading = plan, joined_readings(self._reading, other._reading)
        self._remember(other._warnings)
        return self

    def _usual_options(self) -> dict[str, Any] | None:
        """The options in their plain form, if the first batch decides which metrics they are for."""
        if not self._data_decides:
            return None
        known = {name: o for d in self._task.definitions.values() for name, o in d.options.items()}
        return {name: known[name].checked(value) for name, value in self._options.items()}

    def reset(self) -> None:
        """Forgets the data, and keeps the metrics."""
        self._state, self._warnings, self._reading = None, [], None
        if self._data_decides:
            self._plan = None

    def compute(
        self, *, ci: float | None = None, resamples: int = 1000, seed: int = 0, method: Method | None = None
    ) -> Result:
        """Scores the units so far, with intervals at the level `ci`. The state stays as it is."""
        settings = Settings.of(ci, resamples, seed, method)
        return scored(self._system("prediction"), settings)

    def _system(self, name: str) -> System:
        if self._plan is None or self._state is None:
            raise self._task.empty()
        return System(name, self._plan, self._state, self._warnings, self._reading)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the state, all at once or not at all."""
        from jaeda.io.writing import replacing

        with replacing(path) as stream:
            self._write(stream)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Evaluator":
        """Reads what `save` wrote. Data given to the constructor is not in it: pass that to `update`."""
        try:
            with Path(path).open("rb") as stream:
                return cls._read(stream, str(path))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None

    def state_dict(self) -> dict[str, str]:
        """The state as plain text, which a checkpoint can hold and `torch.load(weights_only=True)` opens."""
        return {"jaeda_state": base64.b64encode(self._as_bytes()).decode()}

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        """Replaces the units with those of a `state_dict` that has the same metrics."""
        try:
            content = base64.b64decode(state["jaeda_state"], validate=True)
        except (KeyError, TypeError, ValueError):
            raise InputError("This is not the state_dict of an Evaluator.") from None
        vars(self).update(vars(self._emptied().merge(self._read(io.BytesIO(content), "The state_dict"))))

    def _emptied(self) -> "Evaluator":
        twin = self.__copy__()
        twin.reset()
        return twin

    def __copy__(self) -> "Evaluator":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))  # States never change, so they can be shared.
        return twin

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        return self._as_bytes(), self._keywords

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        vars(self).update(vars(self._read(io.BytesIO(state[0]), "The pickled state")), _keywords=state[1])

    def _as_bytes(self) -> bytes:
        stream = io.BytesIO()
        self._write(stream)
        return stream.getvalue()

    def _write(self, stream: IO[bytes]) -> None:
        from jaeda.io.saved import write_state

        runs = {name: self._state.sample(name) for name in self._state.runs} if self._state else {}
        content = {
            "task": self.task,
            "keep_units": self._keep_units,
            "usual_options": self._usual_options(),
            "metrics": self._plan and self._plan.described(),
            "pass_of": self._plan and self._plan.pass_of,
            "warnings": self._warnings,
            "reading": plain(self._reading),
            "runs": {name: [sample.units, sample.rows, sample.tags] for name, sample in runs.items()},
        }
        write_state(stream, content)

    @classmethod
    def _read(cls, stream: IO[bytes], name: str) -> "Evaluator":
        from jaeda.io.saved import damaged, read_state

        content = read_state(stream, name)
        self = object.__new__(cls)
        try:
            self._task, self._keywords, self._keep_units = (
                find_task(content["task"]),
                {},
                content["keep_units"],
            )
            self._options, self._data_decides = (
                content["usual_options"] or {},
                content["usual_options"] is not None,
            )
            self._plan = content["metrics"] and restored_plan(self.task, content["metrics"])
            self._warnings, self._state = content["warnings"], None
            self._reading = restored_reading(content["reading"]) if content.get("reading") else None
            if self._plan and content["runs"]:
                saved = {index: content["pass_of"][spec] for spec, index in self._plan.pass_of.items()}
                runs = {
                    run: [Sample(units, [rows[saved[index]] for index in sorted(saved)], tags)]
                    for run, (units, rows, tags) in content["runs"].items()
                }
                self._state = self._empty_state(self._plan).with_runs(runs)
        except InputError as error:
            raise InputError(f"{name} may be from a newer jaeda: {error}") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise damaged(name, error) from None
        return self
