"""How each task's cost grows along each axis: `python -m benchmarks.growth [TITLE...]`.

A cell is the time at ten times the usual size of one axis, over that at the usual size; then the megabytes
that the larger call adds to its input. Above 12× it is bold. The usual size is units × classes × length, of
those that the task has; the classes of texts are their words, and those of clicks their groups.
"""

import argparse
import math
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np

import jaeda
from benchmarks.growth_inputs import STUDIES, Study
from benchmarks.memory import memory_of
from benchmarks.run import duration
from jaeda.engine.tasks import MODULES

USUAL = {"slices": 10, "systems": 2, "updates": 50}
"""Systems are counted without the baseline."""

_UNITS_DIVIDED_BY = {"systems": 20, "updates": USUAL["updates"]}
"""A comparison resamples every system, and an update is a part of a test set."""

AXES = ("units", "classes", "length", *USUAL)
_RESAMPLES, _MOST_GROWTH, _SECONDS_A_CALL = 100, 12, 0.3


def call_of(study: Study, axis: str, scale: int, shrink: int) -> Callable[[], object]:
    units = study.sizes["units"] // shrink // _UNITS_DIVIDED_BY.get(axis, 1)
    sizes = study.sizes | USUAL | {"units": max(units, 1 if axis == "updates" else 10)}
    sizes[axis] *= scale
    slices, systems, updates = (sizes.pop(name) for name in USUAL)
    random = np.random.default_rng(0)
    if axis == "updates":
        batches = [study.make(random, n * sizes["units"], **sizes) for n in range(updates)]
        return lambda: in_updates(study, batches)
    data = study.make(random, 0, **sizes)
    if axis == "systems":
        predictions = dict.fromkeys(map(str, range(systems + 1)), data.pop("pred"))
        return lambda: jaeda.compare(
            study.task, systems=predictions, metrics=study.metrics, resamples=_RESAMPLES, **data
        )
    by = np.arange(sizes["units"]) % slices if axis == "slices" else None
    return lambda: jaeda.evaluate(study.task, metrics=study.metrics, by=by, **data)


def in_updates(study: Study, batches: list[dict]) -> jaeda.Result:
    evaluator = jaeda.Evaluator(study.task, study.metrics)
    for batch in batches:
        evaluator.update(**batch)
    return evaluator.compute()


def measured(call: Callable[[], object], clock: Callable[[], float]) -> tuple[float, float]:
    """The least seconds of a few calls, and the megabytes of the first."""
    seconds = []

    def timed() -> None:
        start = clock()
        call()
        seconds.append(clock() - start)

    megabytes = memory_of(timed).get("above_input", math.nan)
    while sum(seconds) < _SECONDS_A_CALL and len(seconds) < 5:
        timed()
    return min(seconds), megabytes


def row_of(study: Study, shrink: int, clock: Callable[[], float]) -> list[str]:
    cells = []
    for axis in AXES:
        if axis not in study.sizes | USUAL:
            cells.append("")
            continue
        if axis in ("units", *USUAL):  # The classes and the length share the usual call of the units.
            call_of(study, axis, 1, shrink * 10)()  # Pays for the imports.
            usual = measured(call_of(study, axis, 1, shrink), clock)[0]
        if axis == "units":
            cells += [" × ".join(f"{size:,}" for size in study.sizes.values()), duration(usual)]
        seconds, megabytes = measured(call_of(study, axis, 10, shrink), clock)
        bold = "**" * (seconds > _MOST_GROWTH * usual)
        cells.append(f"{bold}{seconds / usual:.1f}×{bold}, {megabytes:.0f}")
    return [study.title, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("titles", nargs="*", help="only the rows whose title holds one of these")
    parser.add_argument("--shrink", type=int, default=1, help="divide the units by this, for a quick trial")
    parser.add_argument("--cpu", action="store_true", help="count processor time, on a busy machine")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    if lacking := MODULES.keys() - {study.task for study in STUDIES}:
        sys.exit(f"growth_inputs.py has no study of {', '.join(sorted(lacking))}.")
    header = ["Task", "Usual size", "Time", *map(str.capitalize, AXES)]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for study in sorted(STUDIES, key=lambda study: study.title):
        if not asked.titles or any(part in study.title for part in asked.titles):
            row = row_of(study, asked.shrink, time.process_time if asked.cpu else time.perf_counter)
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
