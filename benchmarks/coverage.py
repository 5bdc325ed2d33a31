"""Do the default intervals and tests keep their word? `python -m benchmarks.coverage [METRIC...]`.

Each population holds every unit twice, with the two systems' predictions exchanged in the second copy. So
the systems are exactly equal, and the population value is known. A trial draws a test set from it.
"""

import argparse
import math
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import jaeda
from benchmarks.populations import STUDIES
from jaeda.core.rows import concatenate
from jaeda.inference.design import MetricSample
from jaeda.inference.intervals import intervals
from jaeda.inference.paired import Pair, paired_tests
from jaeda.inference.settings import Settings

SIZES = (20, 100, 500)
TEST_RESAMPLES = 199


def study(name, asked):
    """For each size, the shares of trials that cover the population value, and that find a difference."""
    os.environ["JAEDA_THREADS"] = "1"
    warnings.simplefilter("ignore")
    task, spec, population = STUDIES[name]
    truth, *predictions = population(np.random.default_rng(0))
    # The statistics are extracted once, and each trial takes its rows from them.
    (metric, a), (_, b) = (
        jaeda.evaluate(task, truth, pred, [spec])._rows.scored()[0] for pred in predictions
    )
    systems = concatenate([a, b]), concatenate([b, a])
    value, shares = metric.value(systems[0]), []
    for size in asked.sizes:
        random, covered, different = np.random.default_rng(size), 0, 0
        for trial in range(asked.trials):
            units = random.integers(systems[0].size, size=size)
            samples = [rows.take(units) for rows in systems]
            pair = Pair(*(MetricSample(metric, rows, metric.value(rows), None, False) for rows in samples))
            if math.isnan(pair.difference):
                continue
            (interval,) = intervals([pair.baseline], Settings.of(0.95, 1000, trial, asked.method))
            if metric.measure.swappable:
                pair.ci = (0, 0)  # Spares the difference's interval, which its test does not use.
            paired_tests([pair], Settings.of(0.95, TEST_RESAMPLES, trial, None))
            covered += interval.low <= value <= interval.high
            different += pair.p_value <= 0.05
        shares.append((covered / asked.trials, different / asked.trials))
    return f"{interval.method}, {pair.test}", shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", nargs="*", help=", ".join(STUDIES))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--method")
    parser.add_argument("--workers", type=int)
    asked = parser.parse_args()
    chosen, missed = asked.metrics or list(STUDIES), False
    print(f"| ConfiguredMetric | Interval, test | {' | '.join(f'n = {size:,}' for size in asked.sizes)} |")
    print("|---" * (2 + len(asked.sizes)) + "|")
    with ProcessPoolExecutor(asked.workers) as pool:
        for name, (names, shares) in zip(chosen, pool.map(partial(study, asked=asked), chosen), strict=True):
            holds = [0.93 <= covered <= 0.97 and 0.03 <= different <= 0.07 for covered, different in shares]
            cells = [f"{c:.1%}, {d:.1%}" + " †" * (not ok) for (c, d), ok in zip(shares, holds, strict=True)]
            print(f"| {name} | {names} | {' | '.join(cells)} |", flush=True)
            missed |= not holds[-1]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
