"""The examples in the manual."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(python|sh)( title=\"[^\"]*\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """Each block's code, and whether its title says that it needs a heavy library."""
    found = _BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(code, "needs" in title) for kind, title, code in found if kind == language]


def commands(page, heavy=False):
    scripts = [code.replace("\\\n", " ") for code, needs in blocks(page, "sh") if needs == heavy]
    return [line for script in scripts for line in script.splitlines() if line.startswith("jaeda ")]


def scratch_root(folder):
    """Where examples may write: a folder that has examples/ in it, as the repository has."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder
