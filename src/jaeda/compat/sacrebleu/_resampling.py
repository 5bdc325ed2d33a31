"""sacreBLEU's own draws, as weights for jaeda's totals, so that one seed gives its numbers."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from jaeda.core.errors import InputError, quoted
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import spans

Counts: TypeAlias = Mapping[str, Array]
"""A statistic's totals. They may have a first axis for many samples."""

_WEIGHTS_AT_ONCE = 1 << 22


def chosen_seed() -> int | None:
    setting = os.environ.get("SACREBLEU_SEED", "12345")
    if not setting.isdecimal() and setting.lower() != "none":
        raise InputError(f"SACREBLEU_SEED must be a whole number or none, not {quoted(setting)}.")
    return int(setting) if setting.isdecimal() else None


def resamples(count: int, size: int) -> Iterator[Array]:
    """How often each segment is in each resample."""
    random = np.random.default_rng(chosen_seed())
    for span in spans(count, _WEIGHTS_AT_ONCE // size + 1):
        drawn = random.integers(size, size=(span.stop - span.start, size))
        yield np.array([np.bincount(each, minlength=size) for each in drawn])


def swaps(count: int, size: int) -> list[Array]:
    """Weights for two systems' rows end to end: each trial takes every segment from one of them."""
    first = np.random.default_rng(chosen_seed()).integers(2, size=(count, size), dtype=bool)
    return [np.hstack([first[span], ~first[span]]) for span in spans(count, _WEIGHTS_AT_ONCE // size + 1)]


def scores_under(weights: Iterable[Array], rows: Rows, score: Callable[[Counts], Array]) -> Array:
    columns = {name: rows[name].astype(np.float64) for name in rows.columns}
    blocks = (block.astype(np.float64) for block in weights)
    return np.concatenate(
        [score({name: block @ column for name, column in columns.items()}) for block in blocks]
    )


def mean_and_margin(scores: Array) -> tuple[float, float]:
    """The margin is half the range of the middle 95%."""
    ordered, tail = np.sort(scores), len(scores) // 40
    return float(scores.mean()), float(ordered[-1 - tail] - ordered[tail]) / 2
