import json
import platform
import shutil
import subprocess
import sys

import pytest

from tests.installed import values
from tests.pages import ROOT

SCRIPT = ROOT / "tests" / "installed.py"
pytestmark = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")


def printed(*words, **keywords):
    done = subprocess.run(words, capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_built_from_the_sdist_runs_every_field_in_a_clean_environment(tmp_path):
    build = f"from scikit_build_core.build import build_sdist; build_sdist({str(tmp_path)!r})"
    printed(sys.executable, "-c", build, cwd=ROOT)
    printed(sys.executable, "-m", "venv", tmp_path / "clean")
    python, isolated = tmp_path / "clean" / "bin" / "python", {"cwd": tmp_path}
    printed(
        python,
        "-I",
        "-m",
        "pip",
        "install",
        "-c",
        ROOT / "constraints.txt",
        *tmp_path.glob("*.tar.gz"),
        **isolated,
    )
    assert json.loads(printed(python, "-I", SCRIPT, **isolated)) == pytest.approx(values(), rel=1e-12)


def test_the_kernels_give_the_same_numbers_without_avx2(monkeypatch):
    if platform.machine() != "x86_64" or not (qemu := shutil.which("qemu-x86_64")):
        pytest.skip("needs qemu-x86_64, from Debian's qemu-user")
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # NumPy would use that processor's instructions.
    # Nehalem has no AVX at all. Polars needs it, so the script leaves out the files and tables.
    output = json.loads(printed(qemu, "-cpu", "Nehalem", sys.executable, SCRIPT, "--kernels-only"))
    assert output == pytest.approx(values(with_tables=False), rel=1e-12)
