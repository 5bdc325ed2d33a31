"""The command line."""

import io
import os
import sys
from collections.abc import Sequence

from jaeda.core.errors import InputError, collecting_warnings
from jaeda.core.progress import showing_progress


def main(words: Sequence[str] | None = None) -> None:
    """Exits with 0, with 1 if a --fail-under or --fail-over limit is broken, and with 2 on bad input."""
    from jaeda.cli.app import application
    from jaeda.report.text import visible

    words = list(sys.argv[1:] if words is None else words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Results carry their warnings, and `deliver` prints them.
        with collecting_warnings(), showing_progress():
            application(words[0] if words else "--help")(words, prog_name="jaeda", windows_expand_args=False)
    except InputError as error:
        print("Error:", "\n".join(map(visible, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        sys.exit(141)
