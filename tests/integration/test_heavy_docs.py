import subprocess
import sys

import pytest

from tests.pages import PAGES, blocks, scratch_root


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(heavy for _, heavy in blocks(p, "python"))], ids=lambda p: p.name
)
def test_the_examples_that_need_heavy_libraries_run(page, tmp_path):
    # Worker processes import the script again, so its work is guarded.
    script = "\n".join(code for code, _ in blocks(page, "python"))
    (tmp_path / "page.py").write_text(f"if __name__ == '__main__':\n    exec({script!r})\n", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=scratch_root(tmp_path), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
