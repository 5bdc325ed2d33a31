"""Whole processes, against one that only imports NumPy."""

import subprocess
import sys

from benchmarks.race import ROOT, Race, workload


def python(*words):
    return lambda: subprocess.run([sys.executable, *words], cwd=ROOT, check=True, capture_output=True)


@workload("Start-up: `import jaeda`", linear=False, peer="`import numpy`", step=1 / 1.5)
def startup_import(scale):
    return Race(python("-c", "import jaeda"), python("-c", "import numpy"), tolerance=None)


@workload("Start-up: a small command-line run", linear=False, peer="`import numpy`", step=1 / 6)
def startup_command(scale):
    words = [
        "classification",
        "examples/classification/predictions.csv",
        "--truth",
        "label",
        "--score",
        "forest",
    ]
    return Race(python("-m", "jaeda", *words), python("-c", "import numpy"), tolerance=None)
