"""Flags, made from the tasks' keywords and the metrics' options."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from jaeda.core.errors import InputError
from jaeda.core.inputs import Keyword
from jaeda.core.options import Option
from jaeda.core.spec import parse_word
from jaeda.core.task import Task

OPTION, KEYWORD = "option_", "keyword_"
_Texts = list[str] | None


def _parameter(name: str, kind: Any, info: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def _flag(
    name: str, kind: Any, spelling: str, metavar: str | None, text: str, default: Any = None
) -> inspect.Parameter:
    info = typer.Option(
        *spelling.split(), metavar=metavar, help=text, show_default=default not in (None, False)
    )
    return _parameter(name, kind, info, default)


_INFERENCE = [
    _flag("ci", float | None, "--ci", "LEVEL", "Add intervals at this level, such as 0.95."),
    _flag(
        "method", str | None, "--method", "NAME", "The interval: bootstrap, bca, subsample, wilson or delong."
    ),
    _flag(
        "test",
        str | None,
        "--test",
        "NAME",
        "The paired test: randomization, bootstrap, t, mcnemar or delong.",
    ),
    _flag("resamples", int, "--resamples", "N", "How many resamples.", 1000),
    _flag("seed", int, "--seed", "N", "The seed of the resamples.", 0),
]
_OUTPUT = [
    _flag(
        "worst", int | None, "--worst", "N", "Show the N worst units, and the N where systems differ most."
    ),
    _flag(
        "details",
        bool,
        "--details",
        None,
        "Show the task's tables in full; with --json, its curves too.",
        False,
    ),
    _flag("json", bool, "--json", None, "Print JSON instead of tables.", False),
    _flag("html", str | None, "--html", "FILE", "Write a self-contained report."),
    _flag("csv", str | None, "--csv", "FILE", "Write the scores as CSV; - is stdout."),
    _flag("markdown", str | None, "--markdown", "FILE", "Write the tables as Markdown; - is stdout."),
    _flag("latex", str | None, "--latex", "FILE", "Write the tables as LaTeX; - is stdout."),
    _flag("fail_under", _Texts, "--fail-under", "SPEC=VALUE", "Exit with 1 if a system scores below this."),
    _flag("fail_over", _Texts, "--fail-over", "SPEC=VALUE", "Exit with 1 if a system scores above this."),
    _flag("save_state", str | None, "--save-state", "FILE", "Save the state, for `jaeda merge`."),
]
_UNITS = [
    _flag(
        "by",
        _Texts,
        "--by",
        "COLUMN|FILE",
        "Score each slice too. A,B crosses columns; FILE[:COLUMN] is a side file.",
    ),
    _flag("cluster", _Texts, "--cluster", "COLUMN|FILE", "Resample these groups of units, such as speakers."),
]
_SCALE = [
    _flag("workers", int | None, "--workers", "N", "Read the shards of a quoted glob in N processes."),
    _flag("scheduler", str | None, "--scheduler", "ADDRESS", "Read them on this Dask cluster."),
    _flag("compact", bool, "--compact", None, "Keep totals instead of units, also in --save-state.", False),
]
MERGE_FLAGS = [
    _parameter("states", list[str], typer.Argument(metavar="STATE...", help="Files or quoted globs."), ...),
    _flag("versus", _Texts, "--versus", "GLOB", "Another system's states, to compare with these."),
    *_INFERENCE,
    *_OUTPUT,
]


def task_options(task: Task) -> dict[str, list[Option]]:
    options: dict[str, list[Option]] = {}
    for definition in task.definitions.values():
        for name, option in definition.options.items():
            options.setdefault(name, []).append(option)
    return options


def task_flags(task: Task) -> list[inspect.Parameter]:
    truth = typer.Argument(metavar="TRUTH", help="The truth, or a table that also holds the predictions.")
    preds = typer.Argument(metavar="[PRED...]", help="Predictions. Each is compared with the first.")
    return [
        _parameter("truth", str, truth, ...),
        _parameter("preds", _Texts, preds),
        _flag("metrics", _Texts, "-m --metric", "SPEC", "A metric, as name, name@k or name(option=value)."),
        *map(_keyword_flag, task.keywords.values()),
        *(_option_flag(options) for options in task_options(task).values()),
        *_UNITS,
        *_INFERENCE,
        *_OUTPUT,
        *_SCALE,
    ]


def _spelled(name: str) -> str:
    return "--" + name.removeprefix("--").replace("_", "-")


def _keyword_flag(keyword: Keyword) -> inspect.Parameter:
    name, spelling = KEYWORD + keyword.name, _spelled(keyword.flag or keyword.name)
    if spelling == "--id":
        spelling += " --ids"  # As the keyword is spelled in Python.
    if keyword.kind == "switch":
        return _flag(name, bool, spelling, None, keyword.help, False)
    metavar = "|".join(keyword.choices) or {"column": "COLUMN", "text": "TEXT"}.get(keyword.kind, "PATH")
    return _flag(name, _Texts, spelling, metavar, keyword.help)


def _option_flag(options: Sequence[Option]) -> inspect.Parameter:
    option = options[0]
    name, spelling = OPTION + option.name, _spelled(option.name)
    if option.is_switch:
        return _flag(name, bool | None, f"{spelling}/--no-{spelling[2:]}", None, option.help.text)
    takes = "; or ".join(dict.fromkeys(each.allowed() for each in options))
    return _flag(name, str | None, spelling, "VALUE", f"{option.help.text} Takes {takes}.")


def option_value(options: Sequence[Option], word: str | bool) -> Any:
    """A flag's word as the first thing that the option takes: a JSON value, text, or a list with commas."""
    if isinstance(word, bool):
        return word
    for value in (parse_word(word), word, [parse_word(item.strip()) for item in word.split(",")]):
        for option in options:
            try:
                return option.checked(value)
            except InputError:
                continue
    return parse_word(word)  # The metric says what is wrong with it.


def command(flags: Sequence[inspect.Parameter], run: Callable[..., None], *first: Any) -> Callable[..., None]:
    """A function with these flags as its signature, which is how Typer learns of them."""

    def function(**values: Any) -> None:
        run(*first, values)

    parameters = [flag.replace(default=flag.empty) if flag.default is ... else flag for flag in flags]
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return function
