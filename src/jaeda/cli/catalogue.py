"""`jaeda list` and `jaeda explain`."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from jaeda.cli.parser import Command, Flag
from jaeda.core.details import Table
from jaeda.core.errors import InputError, nearest_metric, quoted
from jaeda.core.metric import Definition
from jaeda.core.spec import format_value, parse_spec
from jaeda.engine.tasks import MODULES, find_task
from jaeda.report.terminal import table_text
from jaeda.report.text import Grid

_OUTPUT = {"Output": [Flag("--json", None, "Print JSON instead.", "store_true")]}
LIST = Command("list", "[TASK]", "Show the metrics of every task, or of one.", _OUTPUT)
EXPLAIN = Command(
    "explain",
    "METRIC [TASK]",
    "Show a metric's formula, range, direction, use, reference tool and options.",
    _OUTPUT,
)


def list_main(words: Sequence[str]) -> None:
    flags = LIST.read(words, most=1)
    list_metrics(*flags["arguments"], as_json=flags["json"])


def explain_main(words: Sequence[str]) -> None:
    flags = EXPLAIN.read(words, least=1, most=2)
    explain(*flags["arguments"], as_json=flags["json"])


def shown_name(definition: Definition) -> str:
    return definition.name + "[N]" * bool(definition.number) + "[@k]" * ("k" in definition.options)


def range_of(definition: Definition) -> str:
    return " to ".join(
        f"{end:g}" if math.isfinite(end) else "∞" if end > 0 else "−∞" for end in definition.bounds
    )


def aliases_of(definition: Definition) -> dict[str, str]:
    """Its other names, each with the spec that it stands for."""
    task = definition.task
    return {
        name: spec
        for name, spec in task.aliases.items()
        if (found := task.find(name)) and found[0] is definition
    }


def facts_of(definition: Definition) -> dict[str, str]:
    """What `explain` and the manual say of a metric."""
    facts = {
        "Formula": definition.formula,
        "Range": range_of(definition),
        "Direction": f"{definition.better} is better" if definition.better else "neither is better in itself",
        "When to use": definition.use,
        "Reference": definition.reference,
        "Also called": ", ".join(
            name if spec == definition.name else f"{name} = {spec}"
            for name, spec in aliases_of(definition).items()
        ),
        "Further data": ", ".join(definition.data),
        "No interval": definition.no_interval or "",
    }
    return {name: " ".join(text.split()) for name, text in facts.items() if text}


def experiments() -> dict[str, Any]:
    from jaeda.recommendation._experiments import EXPLAINED

    return {each.name: each for each in EXPLAINED}


def _print_json(definitions: list[Definition]) -> None:
    import json

    from jaeda.core.plain import plain

    fields = ("name", "summary", "formula", "bounds", "better", "use", "reference")
    metrics = [
        {"task": each.task.name, **{field: getattr(each, field) for field in fields}}
        | {"options": {name: option.default for name, option in each.options.items()}}
        | {"aliases": aliases_of(each)}
        for each in definitions
    ]
    print(json.dumps(plain({"format": 1, "metrics": metrics})))


def list_metrics(task: str | None = None, *, as_json: bool = False) -> None:
    tasks = [find_task(name) for name in ([task] if task else MODULES)]
    if as_json:
        return _print_json([definition for each in tasks for definition in each.definitions.values()])
    blocks = []
    for each in tasks:
        definitions = list(each.definitions.values())
        if task:
            columns: dict[str, list[Any]] = {
                "metric": [shown_name(definition) for definition in definitions],
                "range": [range_of(definition) for definition in definitions],
                "better": [definition.better for definition in definitions],
                "what it is": [definition.summary for definition in definitions],
            }
            others = ", ".join(f"{alias} = {spec}" for alias, spec in each.aliases.items())
            body = "\n" + table_text(
                Grid(Table(each.name, columns, note=others and f"Other names: {others}"))
            )
        else:
            body = textwrap.indent(textwrap.fill(", ".join(map(shown_name, definitions)), 98), "  ")
        blocks.append(f"{each.name}: {each.summary}\n{body}")
    if task in (None, "recommendation"):
        blocks.append(f"Experiments on a recommender, in Python: {', '.join(experiments())}")
    print("\n\n".join([*blocks, "`jaeda explain NAME` gives a formula and its options."]))


def explain(metric: str, task: str | None = None, *, as_json: bool = False) -> None:
    if task and metric in MODULES:
        metric, task = task, metric
    if metric in MODULES:
        return list_metrics(metric, as_json=as_json)
    name = parse_spec(metric).name
    tasks = [find_task(each) for each in ([task] if task else MODULES)]
    definitions = [found[0] for each in tasks if (found := each.find(name))]
    if not definitions and (experiment := experiments().get(name.lower())):
        facts = {
            "Formula": experiment.formula,
            "When to use": experiment.use,
            "Reference": experiment.reference,
        }
        return print(_block(f"jaeda.recommendation.{experiment.name}: {experiment.summary}", facts))
    if not definitions:
        known = [*(known for each in tasks for known in (*each.definitions, *each.aliases)), *experiments()]
        hint = nearest_metric(name, known)
        hint = hint if hint.startswith("Did") else "`jaeda list` shows them all."
        raise InputError(f"There is no metric {quoted(name)}. {hint}")
    if as_json:
        return _print_json(definitions)
    print("\n\n".join(map(_explained, definitions)))


def _explained(definition: Definition) -> str:
    options = {
        f"{name}={format_value(option.default)}": f"{option.help.text} Takes {option.allowed()}."
        for name, option in definition.options.items()
    }
    title = f"{shown_name(definition)} ({definition.task.name}): {definition.summary}"
    return _block(title, facts_of(definition)) + (f"\n{_block('  Options:', options, 4)}" if options else "")


def _block(title: str, facts: dict[str, str], indent: int = 2) -> str:
    lines = [
        textwrap.fill(
            f"{name}: {text}", 100, initial_indent=" " * indent, subsequent_indent=" " * (indent + 4)
        )
        for name, text in facts.items()
    ]
    return "\n".join([textwrap.fill(title, 100, subsequent_indent="    "), *lines])
