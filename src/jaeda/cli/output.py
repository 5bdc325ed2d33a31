"""Prints and writes an outcome, and holds it to the user's limits."""

import json
import math
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaeda.core.details import Detail, Table
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.core.plain import plain
from jaeda.report.text import visible
from jaeda.results.details import task_details, unit_tables
from jaeda.results.result import Comparison, Result

_EXPORTS = ("html", "csv", "markdown", "latex")
_DETAIL_ROWS = 20


@dataclass(frozen=True)
class Limit:
    side: str
    spec: str
    value: float

    def breaches(self, system: Result) -> list[str]:
        if self.spec not in system:
            raise InputError(
                f"--fail-{self.side}: there is no metric {quoted(self.spec)}. {nearest(self.spec, system)}"
            )
        return [
            f"{system.name}: {self.spec}{'' if label is None else f' of {label}'} is {value}, "
            f"which fails --fail-{self.side} {self.value:g}."
            for label, value, *_ in system[self.spec]._entries()
            if not (value >= self.value if self.side == "under" else value <= self.value)  # NaN fails both.
        ]


def systems_of(outcome: Result | Comparison) -> list[Result]:
    return list(outcome.systems.values()) if isinstance(outcome, Comparison) else [outcome]


def limits_of(flags: Mapping[str, Any]) -> list[Limit]:
    limits = []
    for side in ("under", "over"):
        for word in flags[f"fail_{side}"] or ():
            spec, _, number = word.rpartition("=")
            try:
                value = float(number)
            except ValueError:
                value = math.nan
            if not spec or math.isnan(value):
                raise InputError(f"--fail-{side} takes SPEC=VALUE, such as f1=0.9, not {quoted(word)}.")
            limits.append(Limit(side, spec.strip(), value))
    return limits


def check_destinations(flags: Mapping[str, Any], inputs: Iterable[Any]) -> None:
    """Before the work, so that it is not lost, and so that no input is overwritten."""
    items = [item for value in inputs for item in (value if isinstance(value, list) else [value])]
    paths = [path for item in items for path in getattr(item, "files", {None: item}).values()]
    taken = {path.resolve() for path in paths if isinstance(path, Path)}
    to_stdout = [f"--{name}" for name in _EXPORTS if flags[name] == "-"] + ["--json"] * flags["json"]
    if len(to_stdout) > 1:
        raise InputError(f"{' and '.join(to_stdout)} would both print to stdout.")
    for name in (*_EXPORTS, "save_state"):
        if flags[name] and flags[name] != "-":
            path = Path(flags[name]).resolve()
            if path in taken:
                raise InputError(f"Will not write {flags[name]}: it is also an input or another output.")
            if path.is_dir() or not path.parent.is_dir():
                cause = "it is a folder" if path.is_dir() else "its folder does not exist"
                raise InputError(f"Cannot write {flags[name]}: {cause}.")
            taken.add(path)


def deliver(outcome: Result | Comparison, flags: Mapping[str, Any]) -> None:
    breaches = [
        text
        for limit in limits_of(flags)
        for system in systems_of(outcome)
        for text in limit.breaches(system)
    ]
    printed = (
        None if "-" in map(flags.get, _EXPORTS) else (_as_json if flags["json"] else _as_text)(outcome, flags)
    )
    for name in _EXPORTS:
        if flags[name]:
            text = getattr(outcome, f"to_{name}")(None if flags[name] == "-" else flags[name])
            printed = text.removesuffix("\n") if flags[name] == "-" else printed
    for message in outcome.warnings:
        print(f"Warning: {visible(message)}", file=sys.stderr)
    print(printed, flush=True)
    for message in breaches:
        print(visible(message), file=sys.stderr)
    if breaches:
        sys.exit(1)


def _as_text(outcome: Result | Comparison, flags: Mapping[str, Any]) -> str:
    from jaeda.report.terminal import as_text

    bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    overview = isinstance(outcome, Result) and not flags.get("metrics") and flags["worst"] is None
    details: list[Detail] = (
        list(task_details(systems_of(outcome)).values()) if flags["details"] or overview else []
    )
    if flags["worst"] is not None:
        details += unit_tables(
            systems_of(outcome), outcome if isinstance(outcome, Comparison) else None, flags["worst"]
        ).values()
    return as_text(
        outcome._page(), details, _DETAIL_ROWS if overview and not flags["details"] else None, bold
    )


def _as_json(outcome: Result | Comparison, flags: Mapping[str, Any]) -> str:
    document = outcome.to_dict(details=flags["details"])
    if (count := flags["worst"]) is not None:
        for index, (entry, system) in enumerate(zip(document["systems"], systems_of(outcome), strict=True)):
            entry["worst"] = _records(system.worst(count))
            if index and isinstance(outcome, Comparison):
                entry["most_different"] = _records(outcome.most_different(count, system=system.name))
    # What is not UTF-8, or could act on a terminal, goes out as JSON escapes.
    text = json.dumps(document, ensure_ascii=False, allow_nan=False)
    unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    return text if unicode and visible(text) == text else json.dumps(document, allow_nan=False)


def _records(table: Table) -> list[dict[str, Any]]:
    columns = plain(table.columns)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
