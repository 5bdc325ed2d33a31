"""The commands. Only the task that is asked for is loaded."""

from typing import Annotated, Any

import typer

from jaeda._version import __version__
from jaeda.cli.catalogue import explain, list_metrics
from jaeda.cli.flags import MERGE_FLAGS, command, task_flags
from jaeda.cli.running import merge_states, run_task
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.engine.tasks import MODULES, find_task

_OTHERS = ("list", "explain", "merge")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"jaeda {__version__}")
        raise typer.Exit


def application(first_word: str) -> Any:
    if not first_word.startswith("-") and first_word not in (*MODULES, *_OTHERS):
        hint = nearest(first_word, [*MODULES, *_OTHERS])
        raise InputError(f"There is no task or command {quoted(first_word)}. {hint}")
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )

    @app.callback()
    def jaeda(
        version: Annotated[
            bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
        ] = False,
    ) -> None:
        """Evaluation metrics for machine learning: jaeda TASK TRUTH [PRED...]"""

    for name in MODULES:
        if first_word in (name, "-h", "--help"):
            task = find_task(name)
            text = f"{task.summary}\n\n{task.files}\n\n`jaeda list {name}` shows the metrics."
            app.command(name, help=text, short_help=task.summary)(command(task_flags(task), run_task, task))
    app.command("list")(list_metrics)
    app.command("explain")(explain)
    app.command("merge", help="Score states from --save-state together.")(command(MERGE_FLAGS, merge_states))
    return typer.main.get_command(app)
