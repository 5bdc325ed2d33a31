"""What a result or a comparison says, in the order that a reader wants it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaeda.core.details import Table
from jaeda.core.page import Page
from jaeda.report.text import counted, distinct, interval, number, percent
from jaeda.results.details import report_details

if TYPE_CHECKING:
    from jaeda.results.result import Comparison, Difference, Result, Score


def page_of(systems: Sequence[Result], outcome: Comparison | None = None) -> Page:
    first = systems[0]
    if outcome:
        tables = [_side_by_side(systems), _differences("Differences", {"": outcome.comparisons}, outcome)]
        findings = _findings(outcome)
    else:
        tables, findings = [_scores(first)], []
    if first.slices:
        tables.append(_slices(systems))
    if outcome and outcome.slices:
        tables.append(_differences("Differences by slice", outcome.slices, outcome))
    task = first.task.upper() if len(first.task) < 3 else first.task.replace("-", " ").capitalize()
    return Page(
        f"{task}: {' vs. '.join(system.name for system in systems)}",
        [table for table in tables if len(table)],
        lambda: report_details(systems, outcome),
        subtitle=counted(first.units, first._unit),
        findings=findings,
        warnings=(outcome or first).warnings,
        signatures=_signatures(systems),
    )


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
            *(
                name,
                row.metric,
                row.system if len(others) > 1 else "",
                number(row.difference, True, max(map(abs, row.ci or [0.0]))),
            ),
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
