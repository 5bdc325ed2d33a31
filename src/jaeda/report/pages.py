"""What a result or a comparison says, in the order that a reader wants it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from jaeda.core.details import Curves, Detail, Forest, Table
from jaeda.core.errors import InputError
from jaeda.core.presentable import Page
from jaeda.core.result import Comparison, Difference, Result, Score
from jaeda.report.text import counted, distinct, interval, number, percent

_PLOTTED_METRICS = 4
_PLOTTED_SYSTEMS = 4
_REPORTED_UNITS = 10


def page_of(outcome: Result | Comparison) -> Page:
    systems = systems_of(outcome)
    first = systems[0]
    if isinstance(outcome, Comparison):
        tables = [_side_by_side(systems), _differences("Differences", {"": outcome.comparisons}, outcome)]
        findings = _findings(outcome)
    else:
        tables, findings = [_scores(first)], []
    if first.slices:
        tables.append(_slices(systems))
    if isinstance(outcome, Comparison) and outcome.slices:
        tables.append(_differences("Differences by slice", outcome.slices, outcome))
    return Page(
        f"{first.task.replace('-', ' ').capitalize()}: {' vs. '.join(system.name for system in systems)}",
        [table for table in tables if len(table)],
        lambda: _details(outcome),
        subtitle=counted(first.units, first._unit),
        findings=findings,
        warnings=outcome.warnings,
        signatures=_signatures(systems),
    )


def systems_of(outcome: Result | Comparison) -> list[Result]:
    return list(outcome.systems.values()) if isinstance(outcome, Comparison) else [outcome]


def _signatures(systems: Sequence[Result]) -> dict[str, str]:
    signatures: dict[str, str] = {}
    for system in systems:
        for spec, score in system.metrics.items():
            if signatures.setdefault(spec, score.signature) != score.signature:
                signatures[f"{spec} of {system.name}"] = score.signature
    return signatures


def _numbers(result: Result) -> Iterator[tuple[str, Score, str, str]]:
    """The name, score, value and interval of each number."""
    for spec, score in result.metrics.items():
        for label, value, low, high in score._entries():
            yield (
                spec if score.labels is None else f"{spec}: {label}",
                score,
                number(value),
                interval(low, high),
            )


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], note: str = "") -> Table:
    """Columns with nothing in them are left out."""
    columns = {name: [row[index] for row in rows] for index, name in enumerate(distinct(header))}
    return Table(title, {name: cells for name, cells in columns.items() if not rows or any(cells)}, note=note)


def _interval_title(level: float | None) -> str:
    return f"{percent(level)} interval" if level else "interval"


def _scores(result: Result) -> Table:
    rows = [[name, value, ci, score.method, score.better] for name, score, value, ci in _numbers(result)]
    return _table("Scores", ["metric", "value", _interval_title(result.level), "method", "better"], rows)


def _cells(result: Result) -> dict[str, str]:
    return {name: f"{value} {ci}".strip() for name, _, value, ci in _numbers(result)}


def _side_by_side(systems: Sequence[Result]) -> Table:
    cells = [_cells(system) for system in systems]
    rows = [
        [name, *(each.get(name) for each in cells)] for name in dict.fromkeys(n for c in cells for n in c)
    ]
    methods = dict.fromkeys(s.method for system in systems for s in system.metrics.values() if s.method)
    note = f"In brackets: {_interval_title(systems[0].level)}s ({', '.join(methods)})." if methods else ""
    return _table("Scores", ["metric", *(system.name for system in systems)], rows, note)


def _slices(systems: Sequence[Result]) -> Table:
    first = systems[0]
    size = counted(0, first._unit)[2:]
    if len(systems) == 1 and len(_cells(first)) <= (2 if first.level else 8):
        names = list(_cells(first))
        rows = [[name, part.units, *map(_cells(part).get, names)] for name, part in first.slices.items()]
        return _table("Slices", ["slice", size, *names], rows)
    rows = []
    for name, part in first.slices.items():
        cells = [_cells(system.slices[name]) for system in systems]
        rows += [[name, part.units, metric, *(each.get(metric) for each in cells)] for metric in cells[0]]
    values = [system.name for system in systems] if len(systems) > 1 else ["value"]
    return _table("Slices", ["slice", size, "metric", *values], rows)


def _verdict(row: Difference, comparison: Comparison) -> str:
    if row.p_adjusted is None or np.isnan(row.p_adjusted):
        return "not tested"
    if row.p_adjusted > round(1 - comparison.level, 12):
        return "not significant"
    better = comparison[row.baseline][row.metric].better
    direction = "higher" if row.difference > 0 else "lower"
    return direction if better is None else "better" if direction == better else "worse"


def _p(value: float | None) -> str:
    return "" if value is None else f"{value:.1e}" if value < 1e-4 else f"{value:.4f}"


def _differences(title: str, groups: Mapping[str, Sequence[Difference]], comparison: Comparison) -> Table:
    baseline, *others = comparison.systems
    rows = [
        [
            *(name, row.metric, row.system if len(others) > 1 else "", number(row.difference, signed=True)),
            interval(*row.ci, signed=True) if row.ci else "",
            *(row.test, _p(row.p_value), _p(row.p_adjusted), _verdict(row, comparison)),
        ]
        for name, differences in groups.items()
        for row in differences
    ]
    header = [
        "slice",
        "metric",
        "system",
        "difference",
        _interval_title(comparison.level),
        "test",
        "p",
        "p (Holm)",
    ]
    note = (
        f"{others[0] if len(others) == 1 else 'Each system'} minus {baseline}. A difference is significant "
        f"if its p-value, adjusted for all the rows of this table, is at most {1 - comparison.level:.4g}."
    )
    return _table(title, [*header, "verdict"], rows, note)


def _findings(comparison: Comparison) -> list[str]:
    baseline, *others = comparison.systems
    findings = []
    for system in others:
        by_verdict: dict[str, list[str]] = {}
        for row in comparison.comparisons:
            if row.system == system:
                by_verdict.setdefault(_verdict(row, comparison), []).append(row.metric)
        findings += [
            f"{system} is significantly {verdict} than {baseline} on {', '.join(by_verdict[verdict])}."
            for verdict in ("better", "worse", "higher", "lower")
            if verdict in by_verdict
        ]
        if specs := by_verdict.get("not significant"):
            findings.append(f"This data does not tell {system} from {baseline} on {', '.join(specs)}.")
    return findings


def unit_tables(outcome: Result | Comparison, count: int) -> dict[str, Table]:
    """The worst units of each system, and those on which each differs most from the baseline."""
    systems = systems_of(outcome)
    tables = {}
    for system in systems:
        table = system.worst(count)
        tables[_of(system, "worst", systems)] = replace(table, title=_of(system, table.title, systems))
    if isinstance(outcome, Comparison):
        for system in systems[1:]:
            tables[_of(system, "most_different", systems)] = outcome.most_different(count, system=system.name)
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
            details[name] = replace(single[0][1], curves=curves)
        else:
            for system, detail in each[:_PLOTTED_SYSTEMS]:
                details[_of(system, name, systems)] = replace(
                    detail, title=_of(system, detail.title, systems)
                )
    return details


def _details(outcome: Result | Comparison) -> dict[str, Detail | Forest]:
    systems = systems_of(outcome)
    details: dict[str, Detail | Forest] = {**task_details(systems)}
    shared = [spec for spec in systems[0] if all(spec in s and s[spec].labels is None for s in systems)]
    for spec in shared[:_PLOTTED_METRICS] if systems[0].slices else ():
        rows = [f"{name} ({part.units:,})" for name, part in {"all": systems[0], **systems[0].slices}.items()]
        series = {
            system.name: np.array([_point(part[spec]) for part in (system, *system.slices.values())])
            for system in systems
        }
        details[f"slices of {spec}"] = Forest(f"{spec} by slice", spec, rows, series, systems[0][spec].value)
    with suppress(InputError):  # Not every metric has a score for each unit.
        details |= unit_tables(outcome, _REPORTED_UNITS)
    return details


def _point(score: Score) -> tuple[float, float, float]:
    return score.value, *(score.ci or (np.nan, np.nan))
