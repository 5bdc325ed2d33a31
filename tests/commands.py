"""Runs the command line in this process."""

import contextlib
import io
import json
from typing import NamedTuple


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run(*words):
    from jaeda.cli import main

    out, err = io.StringIO(), io.StringIO()
    code = 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code or 0
    return Outcome(code, out.getvalue(), err.getvalue())


def run_json(*words):
    outcome = run(*words, "--json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def values(*words):
    """The first system's value of each metric."""
    return {spec: score["value"] for spec, score in run_json(*words)["systems"][0]["metrics"].items()}
