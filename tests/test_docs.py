import glob
import shlex

import pytest

from tests.commands import run
from tests.pages import PAGES, blocks, commands, scratch_root

pytestmark = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or commands(p)], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(scratch_root(tmp_path))
    names = {"__name__": "__main__"}
    for code, heavy in blocks(page, "python"):
        if not heavy:
            exec(compile(code, page.name, "exec"), names)
    for line in commands(page):
        words = shlex.split(line, comments=True)[1:]
        words = [
            name for w in words for name in (sorted(glob.glob(w)) if "*" in w and f" {w}" in line else [w])
        ]
        outcome = run(*words)
        assert outcome.code == 0, f"{line}\n{outcome.err}"
        assert outcome.out.strip()
