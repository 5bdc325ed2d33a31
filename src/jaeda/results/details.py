"""The tables and pictures that follow a result's scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaeda.core.details import Aligning, Alignments, Curve, Curves, Detail, Forest, Table
from jaeda.core.errors import InputError
from jaeda.report.text import distinct, number, plural
from jaeda.results.tables import SIDE_BY_SIDE, differences_table, point_of, short_names

if TYPE_CHECKING:
    from jaeda.results.comparison import Comparison
    from jaeda.results.result import Result

_PLOTTED_METRICS = 4
_REPORTED_UNITS = 10


def unit_tables(
    systems: Sequence[Result], comparison: Comparison | None, count: int, spec: str | None = None
) -> dict[str, Detail]:
    """The worst units of each system, and those on which each differs most from the baseline."""
    details: dict[str, Detail] = {}
    unit, names = systems[0]._unit, short_names(system.name for system in systems)
    for system in systems:
        table = _counted_from_one(system.worst(count, spec), unit)
        own: dict[str, Detail] = {"worst": table, **_aligned(system, table, count, spec)}
        for name, detail in own.items():
            details[_of(system, name, names)] = replace(detail, title=_of(system, detail.title, names))
    if comparison:
        for system in systems[1:]:
            table = comparison.most_different(count, spec, system.name)
            details[_of(system, "most_different", names)] = _counted_from_one(table, unit)
    return details


def _aligned(system: Result, worst: Table, count: int, spec: str | None) -> dict[str, Alignments]:
    spec, units, values = system._worst_units(count, spec)
    sample = system._rows.metric_samples()[spec]
    if not isinstance(statistic := sample.metric.measure.statistic, Aligning):
        return {}
    column, names = next(iter(worst.columns.items()))
    captions = [f"{column} {name}: {spec} {number(value)}" for name, value in zip(names, values, strict=True)]
    aligned = dict(zip(captions, statistic.aligned(sample.rows, units), strict=True))
    aligned = {caption: steps for caption, steps in aligned.items() if steps}
    return {"worst_aligned": Alignments(f"Worst by {spec}, aligned", aligned)} if aligned else {}


def _counted_from_one(table: Table, unit: str) -> Table:
    """As a reader counts the lines of a file."""
    if "index" not in table.columns:
        return table
    rest = {name: values for name, values in table.columns.items() if name != "index"}
    return replace(table, columns={f"{unit} no.": [index + 1 for index in table["index"]], **rest})


def _of(system: Result, name: str, names: Mapping[str, str]) -> str:
    return f"{name} ({names[system.name]})" if len(names) > 1 else name


def comparison_details(comparison: Comparison) -> dict[str, Detail]:
    """Single curves go on shared axes; everything else is shown once for each of the first systems."""
    systems, names = list(comparison.systems.values()), short_names(comparison.systems)
    details: dict[str, Detail] = {}
    if not comparison._shows_differences:
        details["differences"] = differences_table("Differences", {"": comparison.comparisons}, comparison)
    for name in dict.fromkeys(name for system in systems for name in system.details):
        having = [system for system in systems if name in system.details]
        first = having[0].details[name]
        if isinstance(first, Table) and first.compared and len(having) > 1:
            tables = {names[system.name]: system.details[name] for system in having}
            details[f"{name}_differences"] = _row_differences(tables, first.compared)
        if len(having) > 1 and all(_is_single(system.details[name]) for system in having):
            details[name] = _overlaid({names[system.name]: system.details[name] for system in having})
        else:
            for system in having[:SIDE_BY_SIDE]:
                detail = system.details[name]
                details[_of(system, name, names)] = replace(detail, title=_of(system, detail.title, names))
    return details


def _is_single(detail: Detail) -> bool:
    return isinstance(detail, Curves) and len(detail.curves) == 1


def _overlaid(by_system: Mapping[str, Curves]) -> Curves:
    notes = {detail.note: system for system, detail in by_system.items()}
    return replace(
        next(iter(by_system.values())),
        curves=[replace(detail.curves[0], name=system) for system, detail in by_system.items()],
        note=" ".join(f"{system}: {note}" if len(notes) > 1 else note for note, system in notes.items()),
    )


def _row_differences(tables: Mapping[str, Table], column: str) -> Table:
    """Rows pair by their names. The second system's largest fall comes first."""
    baseline, *others = tables
    key = next(iter(tables[baseline].columns))
    by_row = {name: dict(zip(table[key], table[column], strict=True)) for name, table in tables.items()}
    rows = list(dict.fromkeys(row for each in by_row.values() for row in each))
    values = {name: np.array([each.get(row) for row in rows], np.float64) for name, each in by_row.items()}
    changes = {
        "difference" if len(others) == 1 else f"{name} − {baseline}": values[name] - values[baseline]
        for name in others
    }
    order = np.argsort(next(iter(changes.values())), kind="stable")
    cells: list[Any] = [
        [rows[index] for index in order],
        *(each[order] for each in (*values.values(), *changes.values())),
    ]
    header = distinct([key, *values, *changes])
    return Table(
        f"Differences in {column} by {key}",
        dict(zip(header, cells, strict=True)),
        bars=header[len(values) + 1],
        note=f"{others[0] if len(others) == 1 else 'Each system'} minus {baseline}, with no test.",
    )


def score_pictures(systems: Sequence[Result]) -> dict[str, Forest]:
    """Many systems are easier to take in as a picture."""
    names, pictures = list(short_names(system.name for system in systems).values()), {}
    for spec in _shared_specs(systems)[:_PLOTTED_METRICS] if len(systems) > SIDE_BY_SIDE else ():
        points = np.array([point_of(system[spec]) for system in systems])
        order = np.argsort(points[:, 0] * (1 if systems[0][spec].better == "lower" else -1), kind="stable")
        rows = [names[index] for index in order]
        pictures[f"systems by {spec}"] = Forest(
            f"Systems by {spec}", spec, rows, {spec: points[order]}, points[0, 0], ranked=True
        )
    return pictures


def _shared_specs(systems: Sequence[Result]) -> list[str]:
    return [spec for spec in systems[0] if all(spec in s and s[spec].labels is None for s in systems)]


def report_details(systems: Sequence[Result], comparison: Comparison | None) -> dict[str, Detail | Forest]:
    offered = (comparison or systems[0]).details
    details: dict[str, Detail | Forest] = dict(
        sorted(offered.items(), key=lambda item: not isinstance(item[1], Curves))
    )
    if len(systems) > SIDE_BY_SIDE:
        return details
    shared, names = _shared_specs(systems), short_names(system.name for system in systems)
    for spec in shared[:_PLOTTED_METRICS] if systems[0].slices else ():
        rows = [f"{name} ({part.units:,})" for name, part in {"all": systems[0], **systems[0].slices}.items()]
        series = {
            names[system.name]: np.array([point_of(part[spec]) for part in (system, *system.slices.values())])
            for system in systems
        }
        details[f"slices of {spec}"] = Forest(f"{spec} by slice", spec, rows, series, systems[0][spec].value)
    if telling := _most_telling(systems, shared):
        if not any(isinstance(detail, Curves) for detail in details.values()):
            details["distribution"] = _distribution(systems, telling)
        details |= unit_tables(systems, comparison, _REPORTED_UNITS, telling)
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
    curves, names = [], short_names(system.name for system in systems)
    for system in systems:
        values = system._unit_scores(spec)[1]
        values = np.sort(values[np.isfinite(values)])
        curves.append(Curve(names[system.name], np.arange(1, len(values) + 1) / max(1, len(values)), values))
    units = plural(systems[0]._unit)
    return Curves(f"{spec} of single {units}", f"Share of the {units} at or below", spec, curves)
