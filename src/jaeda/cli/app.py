"""The commands. Only the one that is asked for is loaded."""

import sys
import textwrap

from jaeda._version import __version__
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.engine.tasks import MODULES, find_task

_OTHERS = {
    "list": "Show the metrics of every task, or of one.",
    "explain": "Show what a metric asks, its formula and its options.",
    "merge": "Score states from --save-state together.",
    "sacrebleu": "Print what sacreBLEU prints, from the same flags.",
    "trec_eval": "Print what trec_eval prints, from the same flags.",
}


def dispatch(words: list[str]) -> None:
    if not words:
        print(_overview(), file=sys.stderr)
        sys.exit(2)
    name, *rest = words
    if name in ("-h", "--help"):
        print(_overview())
    elif name == "--version":
        print(f"jaeda {__version__}")
    elif name in ("list", "explain"):
        from jaeda.cli import catalogue

        (catalogue.list_main if name == "list" else catalogue.explain_main)(rest)
    elif name == "sacrebleu":
        from jaeda.cli import sacrebleu

        sacrebleu.main(rest)
    elif name == "trec_eval":
        from jaeda.cli import trec_eval

        trec_eval.main(rest)
    elif name == "merge":
        from jaeda.cli import merging

        merging.main(rest)
    elif name in MODULES:
        from jaeda.cli.running import run_task

        run_task(find_task(name), rest)
    else:
        hint = "Flags follow the task." if name.startswith("-") else nearest(name, [*MODULES, *_OTHERS])
        raise InputError(f"There is no task or command {quoted(name)}. {hint}")


def _overview() -> str:
    def listed(summaries: dict[str, str]) -> str:
        return "\n".join(
            textwrap.fill(f"  {name:<16}{text}", 110, subsequent_indent=" " * 18)
            for name, text in summaries.items()
        )

    return f"""usage: jaeda TASK TRUTH [PRED...] [FLAGS]

Evaluation metrics for machine learning. `jaeda TASK --help` shows a task's flags; --version, the version.

Tasks:
{listed({name: find_task(name).summary for name in MODULES})}

Other commands:
{listed(_OTHERS)}

Example:
  jaeda translation reference.txt old.txt new.txt -m bleu"""
