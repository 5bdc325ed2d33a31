"""A Parquet file through the command line in bounded memory: `python -m benchmarks.streaming`."""

import json
import subprocess
import sys
import time

from benchmarks.race import INPUTS

ROWS = (20_000_000, 200_000_000)
LIMIT_MB = 1000
_GROUP = 1_000_000
# The child reports its own peak, since getrusage would count this process's too.
_CHILD = """
import atexit, pathlib, re, sys
from jaeda.cli import main
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1], file=sys.stderr))
main()
"""


def write(path, rows):
    """Returns the accuracy."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    random, right = np.random.default_rng(0), 0
    with pq.ParquetWriter(path, pa.schema({"label": pa.int64(), "pred": pa.int64()})) as writer:
        for _ in range(rows // _GROUP):
            label = random.integers(100, size=_GROUP)
            pred = np.where(random.random(_GROUP) < 0.8, label, random.integers(100, size=_GROUP))
            right += int((label == pred).sum())
            writer.write_table(pa.table({"label": label, "pred": pred}))
    return right / rows


def main():
    INPUTS.mkdir(parents=True, exist_ok=True)
    print("| Rows | Time | Peak memory |\n|---|---|---|")
    seconds, peaks = [], []
    for rows in ROWS:
        path = INPUTS / "labels.parquet"
        accuracy = write(path, rows)
        words = ["classification", path, "--truth", "label", "--pred", "pred", "--json"]
        words += ["-m", "accuracy", "-m", "f1(average=macro)"]
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _CHILD, *words], capture_output=True, text=True, check=True
        )
        seconds.append(time.perf_counter() - start)
        peaks.append(int(done.stderr.split()[-1]) * 1024 / 1e6)
        path.unlink()
        if abs(json.loads(done.stdout)["systems"][0]["metrics"]["accuracy"]["value"] - accuracy) > 1e-12:
            sys.exit("The accuracy is not the one that was written.")
        print(f"| {rows:,} | {seconds[-1]:.2f} s | {peaks[-1]:.0f} MB |", flush=True)
    return int(max(peaks) > LIMIT_MB or seconds[1] > 12 * seconds[0])


if __name__ == "__main__":
    sys.exit(main())
