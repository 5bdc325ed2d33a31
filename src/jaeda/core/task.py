"""A task: how its input is read, and which metrics it has."""

import dataclasses
import functools
import inspect
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeAlias, overload

import numpy as np

from jaeda.core.arrays import as_known_type
from jaeda.core.errors import InputError, nearest, nearest_metric, quoted
from jaeda.core.file_scope import reading_files
from jaeda.core.ids import in_id_order
from jaeda.core.inputs import ENCODING, Batch, Inputs, Keyword
from jaeda.core.measure import Measure, Value
from jaeda.core.metric import Better, ConfiguredMetric, Definition
from jaeda.core.options import Option
from jaeda.core.rows import concatenate
from jaeda.core.spec import parse_spec

_SIZE = attrgetter("size")

Options = ParamSpec("Options")
DefaultMetrics: TypeAlias = Sequence[str | tuple[str, ...]]
"""Specs. Of a tuple of specs, the first that does not refuse the data is reported."""


class MetricFunction(Protocol[Options]):
    """Editors offer the metric's own options. It also takes its task's keywords, which no type can add."""

    @overload
    def __call__(
        self, truth: object, pred: object = None, *args: Options.args, **options: Options.kwargs
    ) -> Any: ...

    @overload
    def __call__(self, truth: object, pred: object = None, **keywords: object) -> Any: ...


class Task:
    def __init__(
        self,
        name: str,
        *,
        summary: str,
        unit: str,
        files: str,
        intake: Callable[[Inputs], Iterable[Batch]],
        default_metrics: DefaultMetrics | Callable[[Any], DefaultMetrics],
        keywords: Sequence[Keyword] = (),
        streams: bool = False,
        aliases: Mapping[str, str] | None = None,
        has_truth: bool = True,
        hold_truth: Callable[[object], object] | None = None,
    ) -> None:
        """
        summary, files: a sentence each, for `--help` and the manual.
        unit: a singular noun, such as "example".
        intake: reads and validates, and gives one batch or several.
        default_metrics: what is reported when no metric is named; it may depend on the first batch.
        streams: True if `intake` honours `Inputs.in_pieces`.
        aliases: other names, each with the spec that it stands for, such as "chrf(word_order=2)".
        has_truth: False if there are only predictions, as when items are already scored.
        hold_truth: from an evaluator's `truth=` to what `intake` gets as the truth of each `update(pred)`.
        """
        self.name, self.summary, self.unit, self.files = name, summary, unit, files
        self.intake, self.default_metrics, self.streams = intake, default_metrics, streams
        self.keywords = {keyword.name: keyword for keyword in (*keywords, ENCODING)}
        self.aliases, self.has_truth, self.hold_truth = dict(aliases or {}), has_truth, hold_truth
        self.definitions: dict[str, Definition] = {}

    @property
    def options(self) -> dict[str, list[Option]]:
        """Each option's name, and what it is for each metric that has it."""
        found: dict[str, list[Option]] = {}
        for definition in self.definitions.values():
            for name, option in definition.options.items():
                found.setdefault(name, []).append(option)
        return found

    def metric(
        self,
        *,
        bounds: tuple[float, float],
        better: Better,
        formula: str,
        use: str,
        reference: str,
        name: str | None = None,
        undefined: str = "on this data",
        no_interval: str | None = None,
        number: str | None = None,
    ) -> Callable[[Callable[Options, Measure]], MetricFunction[Options]]:
        """Registers a function from keyword options to a `Measure`, and makes it the public function.

        A parameter named after one of the task's keywords says that the metric uses that data, which
        arrives through the batch. The docstring's first paragraph is the metric's summary.

        name: the name in specs, if it is not the function's.
        undefined: ends the warning "it is undefined ...".
        no_interval: why resampling would mislead, if it would.
        number: the option that a trailing number in the name sets, as in rouge2.
        """

        def register(build: Callable[Options, Measure]) -> MetricFunction[Options]:
            described = (bounds, better, formula, use, reference, undefined, no_interval, number)
            return self._added(
                Definition(self, build, name or build.__name__, *described, {}), build.__module__
            )

        return register

    def adopt(
        self, function: MetricFunction[Options], module: str, **changes: object
    ) -> MetricFunction[Options]:
        """Another task's metric on this task's batches. `changes` are fields of its `Definition`."""
        return self._added(dataclasses.replace(vars(function)["definition"], task=self, **changes), module)

    def _added(self, definition: Definition, module: str) -> Callable[..., Value]:
        if any(_folded(known) == _folded(definition.name) for known in self.definitions):
            raise ValueError(f"{self.name} already has a metric named {definition.name}.")
        self.definitions[definition.name] = definition

        @functools.wraps(definition.build, assigned=("__name__", "__qualname__"))
        def function(truth: object, pred: object = None, **keywords: object) -> Value:
            return self._one_value(definition, truth, pred, keywords)

        sides = list(inspect.signature(function, follow_wrapped=False).parameters.values())[:2]
        options = [
            parameter.replace(default=definition.defaults.get(name, parameter.default))
            for name, parameter in inspect.signature(definition.build).parameters.items()
        ]
        function.__module__ = module
        function.__doc__ = (
            f"{inspect.getdoc(definition.build)}\n\nFormula: {definition.formula}\n\n"
            f"Use: {definition.use}\n\nReference: {definition.reference}"
        )
        signature = inspect.Signature([*sides, *options], return_annotation=float)
        vars(function).update(__signature__=signature, definition=definition)
        return function

    def _one_value(
        self, definition: Definition, truth: object, pred: object, given: dict[str, object]
    ) -> Value:
        keywords = {name: given.pop(name) for name in list(given) if name in self.keywords} if given else {}
        metric = definition.configured(given)
        if not keywords and type(truth) is type(pred) is np.ndarray:  # A small call takes microseconds.
            return self._value_of(metric, Inputs(truth, pred, keywords, (metric,)))
        with reading_files(keywords.get("encoding")):
            return self._value_of(metric, Inputs(truth, pred, keywords, (metric,)))

    def _value_of(self, metric: ConfiguredMetric, inputs: Inputs) -> Value:
        statistic = metric.measure.statistic
        inputs.is_only_batch = inputs.any_order = True
        parts, ids = [], []
        for batch in self.batches(inputs):
            parts.append(statistic.extract(batch))
            ids.append(batch.ids)
        if not parts:
            raise self.empty()
        rows = concatenate(parts)
        return metric.value(in_id_order(rows, ids) if statistic.order_matters else rows)

    def batches(self, inputs: Inputs) -> Iterator[Batch]:
        """The batches that are not empty."""
        return filter(_SIZE, self.read(inputs))

    def read(self, inputs: Inputs) -> Iterable[Batch]:
        """The intake, after the checks that every task shares."""
        if not type(inputs.truth) is type(inputs.pred) is np.ndarray:
            inputs.truth, inputs.pred = as_side(inputs.truth, "truth"), as_side(inputs.pred, "prediction")
        if inputs.keywords:
            inputs.keywords = {name: value for name, value in inputs.keywords.items() if value is not None}
            self.check_keywords(inputs.keywords, inputs.metrics)
        return self.intake(inputs)

    def check_keywords(self, keywords: Mapping[str, object], metrics: Sequence[ConfiguredMetric]) -> None:
        for name, value in keywords.items():
            keyword = self.keywords[name]
            if keyword.choices and value not in keyword.choices:
                raise InputError(
                    f"There is no {name} {quoted(value)}. {nearest(str(value), keyword.choices)}"
                )
            for metric in metrics if keyword.every_metric else ():
                if name not in metric.definition.data:
                    raise InputError(f"{metric.spec} does not take {name}.")

    def empty(self) -> InputError:
        return InputError(f"The input is empty: there is no {self.unit} to evaluate.")

    def find(self, name: str) -> tuple[Definition, dict[str, object]] | None:
        """The definition of this name in any spelling, and the options that the name sets."""
        named = {_folded(known): definition for known, definition in self.definitions.items()}
        folded = _folded(name)
        if folded in named:
            return named[folded], {}
        for alias, spec in self.aliases.items():
            if _folded(alias) == folded and (meant := self.find((parsed := parse_spec(spec)).name)):
                return meant[0], meant[1] | parsed.options
        numbered = re.fullmatch(r"(\D+)([0-9]{1,9})", folded)
        if numbered and (definition := named.get(numbered[1])) and definition.number:
            return definition, {definition.number: int(numbered[2])}
        return None

    def definition_of(self, name: str) -> tuple[Definition, dict[str, object]]:
        if found := self.find(name):
            return found
        raise InputError(
            f"{self.name} has no metric {quoted(name)}. {nearest_metric(name, self.definitions)}"
        )

    def configured(self, spec: str, shared: Mapping[str, object] | None = None) -> ConfiguredMetric:
        """The metric that a spec names. Its own options win over the shared ones."""
        if not isinstance(spec, str):
            raise InputError(
                f"A metric is named by text, such as 'f1', or is a jaeda.Metric; not {quoted(spec)}."
            )
        parsed = parse_spec(spec)
        definition, numbered = self.definition_of(parsed.name)
        if twice := numbered.keys() & parsed.options.keys():
            raise InputError(f"The metric {quoted(spec)} sets {twice.pop()} twice.")
        mine = {name: value for name, value in (shared or {}).items() if name in definition.options}
        return definition.configured({**mine, **numbered, **parsed.options}, spec)


def _folded(name: str) -> str:
    """ROUGE-L is rougeL."""
    return re.sub("[-_]", "", unicodedata.normalize("NFC", name).casefold())


def as_side(value: object, name: str) -> Any:
    if isinstance(value, str | bytes):
        raise InputError(
            f"The {name} is a bare string, {quoted(value)}. Pass a list, or pathlib.Path(...) for a file."
        )
    if hasattr(value, "__fspath__") and isinstance(value, os.PathLike):
        return Path(value)
    return as_known_type(value, f"the {name}")
