"""From specs and options to metrics, and to the fewest passes that serve them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaeda.core.errors import InputError, nearest, quoted
from jaeda.core.measure import Statistic
from jaeda.core.metric import ConfiguredMetric
from jaeda.core.task import DefaultMetrics, Task
from jaeda.engine.tasks import find_task

_HOMES = dict.fromkeys(("ci", "resamples", "seed", "method"), "compute") | {"test": "compare"}
_HOMES |= dict.fromkeys(("by", "cluster", "ids"), "update")


class Plan:
    def __init__(self, task: Task, choices: Sequence[Sequence[ConfiguredMetric]]) -> None:
        """Of each choice, the first metric that does not refuse the data is reported."""
        self.task, self.choices = task, choices
        self.metrics = [metric for choice in choices for metric in choice]
        self.statistics: list[Statistic] = []
        self.pass_of = {metric.spec: self._pass_for(metric.measure.statistic) for metric in self.metrics}

    @classmethod
    def of(cls, task: Task, specs: DefaultMetrics, options: Mapping[str, Any]) -> "Plan":
        choices = [spec if isinstance(spec, tuple) else (spec,) for spec in specs]
        made = [[task.configured(spec, options) for spec in choice] for choice in choices]
        plan = cls(task, list({choice[0].spec: choice for choice in made}.values()))
        for name in options:
            if not any(name in metric.options for metric in plan.metrics):
                owners = ", ".join(d.name for d in task.definitions.values() if name in d.options)
                raise InputError(f"No chosen metric has the option {quoted(name)}. It belongs to {owners}.")
        return plan

    def _pass_for(self, statistic: Statistic) -> int:
        for index, known in enumerate(self.statistics):
            if (both := known.joined(statistic)) is not None:
                self.statistics[index] = both
                return index
        self.statistics.append(statistic)
        return len(self.statistics) - 1

    def described(self) -> list[list[list[str]]]:
        """Each metric as typed and in full: what saved state records."""
        return [[[metric.spec, metric.full_spec] for metric in choice] for choice in self.choices]

    def __reduce__(self) -> tuple[Any, ...]:
        return restored_plan, (self.task.name, self.described())

    def passes_in(self, other: "Plan") -> list[int]:
        """For each of these passes, the index of the same one in a plan with the same metrics."""
        mine, theirs = ({m.full_spec: plan.pass_of[m.spec] for m in plan.metrics} for plan in (self, other))
        if mine.keys() != theirs.keys():
            only = [
                ", ".join(sorted(a.keys() - b.keys())) or "no more"
                for a, b in ((mine, theirs), (theirs, mine))
            ]
            raise InputError(
                "Cannot merge states with different metrics or options: "
                f"one has {only[0]}, the other {only[1]}."
            )
        pairs = sorted({(index, theirs[spec]) for spec, index in mine.items()})
        if len(pairs) != len(self.statistics):
            raise InputError("Cannot merge these states: name their metrics in the same order.")
        return [index for _, index in pairs]


def restored_plan(task_name: str, described: Sequence[Sequence[Sequence[str]]]) -> Plan:
    task = find_task(task_name)

    def restored(typed: str, full: str) -> ConfiguredMetric:
        metric = task.configured(full)
        metric.spec = typed
        return metric

    return Plan(task, [[restored(*specs) for specs in choice] for choice in described])


def check_known(task: Task, options: Iterable[str]) -> None:
    for name in options:
        if name in _HOMES:
            raise InputError(f"{name} is not an option of a metric: pass it to {_HOMES[name]}().")
        known = {option for definition in task.definitions.values() for option in definition.options}
        if name not in known:
            hint = nearest(name, [*sorted(known), *task.keywords, *_HOMES])
            raise InputError(f"{task.name} has no option {quoted(name)}. {hint}")
