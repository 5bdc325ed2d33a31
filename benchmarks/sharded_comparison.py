"""Two systems compared on Dask in bounded memory: `python -m benchmarks.sharded_comparison [ROWS...]`.

Workers make their own seeded shards. The p-values are checked against t-tests from separately kept sums.
"""

import math
import re
import sys
import time
from pathlib import Path

import numpy as np

import jaeda

ROWS = (20_000_000, 200_000_000)
LIMIT_MB = 1000
_SHARD = 1_000_000


def labels(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(10, size=_SHARD)
    return truth, *(
        np.where(random.random(_SHARD) < right, truth, random.integers(10, size=_SHARD))
        for right in (0.8, 0.8001)
    )


def numbers(seed):
    random = np.random.default_rng(seed)
    truth = random.standard_normal(_SHARD)
    return truth, *(truth + noise * random.standard_normal(_SHARD) for noise in (1, 0.9998))


STUDIES = {
    "classification": (labels, ["accuracy", "f1(average=macro)"], lambda truth, pred: 1.0 * (truth == pred)),
    "regression": (numbers, ["mae", "rmse", "r2"], lambda truth, pred: abs(truth - pred)),
}
"""The first metric of each is the mean of that score."""


def sums(seed, task):
    make, _, score = STUDIES[task]
    truth, old, new = make(seed)
    differences = score(truth, new) - score(truth, old)
    return differences.sum(), differences @ differences


def peak_mb():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def main():
    from dask import delayed
    from distributed import Client

    print("| Task | Rows | Time | Peak of a worker | Peak of the client | p-value |\n" + "|---" * 6 + "|")
    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    peaks = []
    for task, (make, specs, _) in STUDIES.items():
        for rows in map(int, sys.argv[1:] or ROWS):
            seeds = range(rows // _SHARD)
            made = (delayed(make, nout=3)(seed) for seed in seeds)
            shards = [(truth, {"old": old, "new": new}) for truth, old, new in made]
            with Client(n_workers=2, threads_per_worker=1, **local) as client:
                start = time.perf_counter()
                row = jaeda.compare_shards(task, shards, specs, executor=client).comparisons[0]
                seconds = time.perf_counter() - start
                peaks += [max(client.run(peak_mb).values()), peak_mb()]
                total, squares = np.sum(client.gather(client.map(sums, seeds, task=task)), axis=0)
            expected = math.erfc(abs(total) / math.sqrt(2 * (squares - total**2 / rows)))
            if not math.isclose(row.p_value, expected, rel_tol=1e-3):
                sys.exit(f"The p-value is {row.p_value}, but the t-test's is {expected}.")
            memory = " | ".join(f"{peak:.0f} MB" for peak in peaks[-2:])
            print(f"| {task} | {rows:,} | {seconds:.1f} s | {memory} | {row.p_value:.3g} |", flush=True)
    return int(max(peaks) > LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
