"""What an evaluation and a comparison give."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from jaeda.core.details import Detail, Table
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.core.measure import Value
from jaeda.core.metric import Better
from jaeda.core.page import Page
from jaeda.core.plain import plain
from jaeda.core.reading import Reading
from jaeda.core.rows import Array
from jaeda.results.frames import scores_frame
from jaeda.results.pages import page_of
from jaeda.results.presentable import Presentable

JSON_FORMAT = 1


@dataclass(frozen=True)
class Score:
    value: Value
    """A float, or an array with an entry for each of `labels`."""

    signature: str
    ci: tuple[Value, Value] | None = None
    method: str | None = None
    """How the interval was made."""

    undefined_resamples: int = 0
    """How many resamples were left out of the interval, because the metric is undefined on them."""

    labels: Sequence[Any] | None = None
    better: Better = None
    se: "Value | None" = None
    """The standard error, whenever there is an interval."""

    def __float__(self) -> float:
        return float(self.value)

    def _entries(self) -> Iterator[tuple[Any, float, float | None, float | None]]:
        """The label, value and interval of each number."""
        for index, label in enumerate([None] if self.labels is None else self.labels):
            low, high = (float(np.ravel(end)[index]) for end in self.ci) if self.ci else (None, None)
            yield label, float(np.ravel(self.value)[index]), low, high

    def _as_dict(self) -> dict[str, Any]:
        described = {"value": self.value, "ci": self.ci, "signature": self.signature}
        if self.method:
            described |= {
                "se": self.se,
                "method": self.method,
                "undefined_resamples": self.undefined_resamples,
            }
        return described if self.labels is None else described | {"labels": self.labels}


class Units(Protocol):
    """The rows behind a result."""

    def details(self) -> Mapping[str, Detail]: ...

    def ids(self) -> list[Any] | None: ...

    def per_unit(self, spec: str) -> "Array | None": ...


class _Missing(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


def _named(known: Mapping[str, Any], name: str, kind: str) -> Any:
    if name not in known:
        raise _Missing(f"There is no {kind} {quoted(name)} here. {nearest(str(name), known)}")
    return known[name]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Presentable, Mapping[str, Score]):
    """One system's scores, keyed by the specs as typed."""

    task: str
    name: str
    units: int
    metrics: Mapping[str, Score]
    slices: Mapping[str, "Result"]
    """Keyed as `column=value`."""

    warnings: Sequence[str]
    level: float | None
    """The level of the intervals."""

    _unit: str
    _rows: Units
    reading: Reading | None = None
    """How the input was read and paired; None for a slice, or for a state that did not record it."""

    def __getitem__(self, spec: str) -> Score:
        score: Score = _named(self.metrics, spec, "metric")
        return score

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def __repr__(self) -> str:
        return str(self)

    @cached_property
    def details(self) -> Mapping[str, Detail]:
        """The task's tables and curves, such as "confusion_matrix"."""
        return self._rows.details()

    @property
    def ids(self) -> list[Any] | None:
        """The units' ids in sorted order, if they have any."""
        return self._rows.ids()

    def per_unit(self, spec: str | None = None) -> dict[Any, float]:
        """Each unit's own score, by its id or else its index; by default, of the first metric with one."""
        values = self._unit_scores(spec)[1].tolist()
        return dict(zip(self.ids or range(len(values)), values, strict=True))

    def worst(self, count: int = 10, spec: str | None = None) -> Table:
        """The units with the worst scores, worst first."""
        spec, values = self._unit_scores(spec)
        units = _smallest(-values if self[spec].better == "lower" else values, count)
        return Table(f"Worst by {spec}", {**self._naming(units), spec: values[units]})

    def _unit_scores(self, spec: str | None) -> tuple[str, Array]:
        for each in self.metrics if spec is None else [spec]:
            if self[each].labels is None and (values := self._rows.per_unit(each)) is not None:
                return each, values
        raise InputError(
            f"A single {self._unit} has no {spec or ' or '.join(self.metrics)} of its own. "
            f"Choose a metric that scores each {self._unit}."
        )

    def _naming(self, units: Array) -> dict[str, list[Any]]:
        ids = self.ids
        return {"index": units.tolist()} if ids is None else {"id": [ids[unit] for unit in units.tolist()]}

    def to_dict(self, *, details: bool = False) -> dict[str, Any]:
        """What `--json` prints."""
        return _document([self], [], self.warnings, details)

    def to_flat_dict(self, prefix: str = "") -> dict[str, float]:
        """One number a key, for MLflow, W&B or TensorBoard: `ndcg@10` becomes `ndcg_at_10`."""
        flat: dict[str, float] = {}
        for name, part in self._parts():
            for spec, score in part.metrics.items():
                for label, value, low, high in score._entries():
                    key = prefix + "/".join(_key(word) for word in (name, spec, label) if word is not None)
                    while key in flat:
                        key += "_"
                    flat[key] = value
                    if low is not None and high is not None:
                        flat |= {f"{key}_ci_low": low, f"{key}_ci_high": high}
        return flat

    def to_frame(self) -> Any:
        """A Polars frame with a row for each metric, of the whole and of each slice."""
        return scores_frame([self])

    def _parts(self) -> list[tuple[str | None, "Result"]]:
        return [(None, self), *self.slices.items()]

    def _page(self) -> Page:
        return page_of([self])

    def _as_dict(self, details: bool = False) -> dict[str, Any]:
        def scores(part: Result) -> dict[str, Any]:
            return {"units": part.units, "metrics": {spec: s._as_dict() for spec, s in part.metrics.items()}}

        slices = {name: scores(part) for name, part in self.slices.items()}
        return {"name": self.name, **scores(self), "slices": slices, "reading": self.reading} | (
            {"details": self.details} if details else {}
        )


def _key(word: Any) -> str:
    return re.sub(r"[^\w.-]+", "_", str(word).replace("@", "_at_")).strip("_.") or "_"


def _smallest(values: Array, count: int) -> Array:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"The number of units to show must be at least 1, not {quoted(count)}.")
    units = np.argsort(values, kind="stable")[:count]
    return units[~np.isnan(values[units])]


@dataclass(frozen=True)
class Difference:
    """A system's value minus the baseline's."""

    metric: str
    baseline: str
    system: str
    difference: float
    ci: tuple[float, float] | None
    test: str | None
    p_value: float | None
    p_adjusted: float | None
    """By Holm's method, across all the differences of its list."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Presentable):
    """Systems side by side. `comparison[name]` is one system's `Result`."""

    task: str
    systems: Mapping[str, Result]
    comparisons: Sequence[Difference]
    warnings: Sequence[str]
    level: float
    slices: Mapping[str, Sequence[Difference]] = field(default_factory=dict)
    """The differences within each slice, adjusted across all slices."""

    def __getitem__(self, name: str) -> Result:
        result: Result = _named(self.systems, name, "system")
        return result

    def __iter__(self) -> Iterator[str]:
        return iter(self.systems)

    def __repr__(self) -> str:
        return str(self)

    def most_different(self, count: int = 10, spec: str | None = None, system: str | None = None) -> Table:
        """The units on which a system, by default the second, differs most from the baseline."""
        baseline, second, *_ = self.systems.values()
        other = second if system is None else self[system]
        spec, before = baseline._unit_scores(spec)
        after = other._unit_scores(spec)[1]
        with np.errstate(invalid="ignore"):
            change = np.where(after == before, 0.0, after - before)
        units = _smallest(-np.abs(change), count)
        values = {"baseline": before[units], "system": after[units], "difference": change[units]}
        title = f"Where {other.name} differs most from {baseline.name}, by {spec}"
        return Table(title, {**baseline._naming(units), **values})

    def to_dict(self, *, details: bool = False) -> dict[str, Any]:
        """What `--json` prints."""
        document = _document(list(self.systems.values()), self.comparisons, self.warnings, details)
        return document | ({"slice_comparisons": plain(self.slices)} if self.slices else {})

    def to_flat_dict(self, prefix: str = "") -> dict[str, float]:
        """Each system's `to_flat_dict` under its name, with its differences and p-values."""
        flat: dict[str, float] = {}
        for name, result in self.systems.items():
            flat |= result.to_flat_dict(f"{prefix}{_key(name)}/")
        for row in self.comparisons:
            key = f"{prefix}{_key(row.system)}/{_key(row.metric)}"
            numbers = {"difference": row.difference, "p_value": row.p_value, "p_adjusted": row.p_adjusted}
            flat |= {f"{key}_{name}": number for name, number in numbers.items() if number is not None}
        return flat

    def to_frame(self) -> Any:
        """A Polars frame with a row for each system and metric, and its difference from the baseline."""
        return scores_frame(list(self.systems.values()), self)

    def _page(self) -> Page:
        return page_of(list(self.systems.values()), self)


def _document(
    systems: Sequence[Result], comparisons: Sequence[Difference], warnings: Sequence[str], details: bool
) -> dict[str, Any]:
    document: dict[str, Any] = plain(
        {
            "format": JSON_FORMAT,
            "task": systems[0].task,
            "systems": [system._as_dict(details) for system in systems],
            "comparisons": comparisons,
            "warnings": warnings,
        }
    )
    return document
