"""The tables and pictures that follow a result's scores."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jaeda.core.details import Curve, Curves, Detail, Forest, Table
from jaeda.core.errors import InputError
from jaeda.report.text import counted

if TYPE_CHECKING:
    from jaeda.results.result import Comparison, Result, Score

_PLOTTED_METRICS = 4
_PLOTTED_SYSTEMS = 4
_REPORTED_UNITS = 10


def unit_tables(
    systems: Sequence[Result], outcome: Comparison | None, count: int, spec: str | None = None
) -> dict[str, Table]:
    """The worst units of each system, and those on which each differs most from the baseline."""
    tables = {}
    for system in systems:
        table = system.worst(count, spec)
        tables[_of(system, "worst", systems)] = replace(table, title=_of(system, table.title, systems))
    if outcome:
        for system in systems[1:]:
            tables[_of(system, "most_different", systems)] = outcome.most_different(count, spec, system.name)
    return {name: _counted_from_one(table, systems[0]._unit) for name, table in tables.items()}


def _counted_from_one(table: Table, unit: str) -> Table:
    """As a reader counts the lines of a file."""
    if "index" not in table.columns:
        return table
    rest = {name: values for name, values in table.columns.items() if name != "index"}
    return replace(table, columns={f"{unit} no.": [index + 1 for index in table["index"]], **rest})


def _of(system: Result, name: str, systems: Sequence[Result]) -> str:
    return f"{name} ({system.name})" if len(systems) > 1 else name


def task_details(systems: Sequence[Result]) -> dict[str, Detail]:
    """Single curves go on shared axes; everything else is shown once for each system."""
    details: dict[str, Detail] = {}
    for name in dict.fromkeys(name for system in systems for name in system.details):
        each = [(system, system.details[name]) for system in systems if name in system.details]
        single = [(s.name, d) for s, d in each if isinstance(d, Curves) and len(d.curves) == 1]
        if len(single) == len(each) > 1:
            curves = [replace(detail.curves[0], name=system) for system, detail in single]
            notes = {detail.note: system for system, detail in single}
            note = " ".join(f"{system}: {note}" if len(notes) > 1 else note for note, system in notes.items())
            details[name] = replace(single[0][1], curves=curves, note=note)
        else:
            for system, detail in each[:_PLOTTED_SYSTEMS]:
                details[_of(system, name, systems)] = replace(
                    detail, title=_of(system, detail.title, systems)
                )
    return details


def report_details(systems: Sequence[Result], outcome: Comparison | None) -> dict[str, Detail | Forest]:
    curves_first = sorted(task_details(systems).items(), key=lambda item: not isinstance(item[1], Curves))
    details: dict[str, Detail | Forest] = dict(curves_first)
    shared = [spec for spec in systems[0] if all(spec in s and s[spec].labels is None for s in systems)]
    for spec in shared[:_PLOTTED_METRICS] if systems[0].slices else ():
        rows = [f"{name} ({part.units:,})" for name, part in {"all": systems[0], **systems[0].slices}.items()]
        series = {
            system.name: np.array([_point(part[spec]) for part in (system, *system.slices.values())])
            for system in systems
        }
        details[f"slices of {spec}"] = Forest(f"{spec} by slice", spec, rows, series, systems[0][spec].value)
    if telling := _most_telling(systems, shared):
        if not any(isinstance(detail, Curves) for detail in details.values()):
            details["distribution"] = _distribution(systems, telling)
        details |= unit_tables(systems, outcome, _REPORTED_UNITS, telling)
    return details


def _most_telling(systems: Sequence[Result], specs: Sequence[str]) -> str | None:
    """The first metric that ranks the units, rather than only calling each right or wrong."""
    for spec in specs:
        with suppress(InputError):  # Not every metric has a score for each unit.
            values = [system._unit_scores(spec)[1] for system in systems]
            if systems[0][spec].better and len(np.unique(values[0][:10_000])) > 3:
                return spec
    return None


def _distribution(systems: Sequence[Result], spec: str) -> Curves:
    curves = []
    for system in systems:
        values = system._unit_scores(spec)[1]
        values = np.sort(values[np.isfinite(values)])
        curves.append(Curve(system.name, np.arange(1, len(values) + 1) / max(1, len(values)), values))
    units = counted(0, systems[0]._unit)[2:]
    return Curves(f"{spec} of single {units}", f"Share of the {units} at or below", spec, curves)


def _point(score: Score) -> tuple[float, float, float]:
    return score.value, *(score.ci or (np.nan, np.nan))
