"""What is drawn in a resample, and the weights that follow from it."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaeda._kernels.resampling import BLOCK, draw_counts
from jaeda.core.arrays import as_coded
from jaeda.core.errors import collecting_warnings
from jaeda.core.measure import Placements, Value
from jaeda.core.metric import ConfiguredMetric
from jaeda.core.progress import track
from jaeda.core.rows import Array, Coded, Rows
from jaeda.core.threads import parallel_map, spans

_MOST_DEALT_UNITS = 1 << 23
_WORTH_THREADS_SECONDS = 2e-4


@dataclass(frozen=True)
class MetricSample:
    """A metric on some rows."""

    metric: ConfiguredMetric
    rows: Rows
    value: Value
    clusters: "Array | None"
    """A code for each row, from 0 with no gaps."""

    compact: bool
    moments: Rows | None = None
    """What compact state knows of the spread of the units, as `core.moments.as_row` gives it."""

    system: str = ""
    joints: Mapping[str, object] = field(default_factory=dict)
    """If compact: its `Joint` with each system that it is the baseline of."""

    @cached_property
    def support(self) -> Any:
        """How many examples the value, or each of its entries, rests on; None if on all the units.

        A mean of K classes is as uncertain as one share of K² ÷ Σ (1 ÷ size) examples.
        """
        sizes = self.class_sizes
        if sizes is None and self.placements:
            return min(self.placements.sizes)
        if not self.is_mean_of_classes:
            return sizes
        sizes = sizes[sizes > 0]
        return len(sizes) ** 2 / float((1 / sizes).sum()) if len(sizes) else None

    @cached_property
    def class_sizes(self) -> Any:
        support = self.metric.measure.support
        return None if support is None else support(self.rows)

    @property
    def is_mean_of_classes(self) -> bool:
        return (
            isinstance(self.value, float) and self.class_sizes is not None and np.ndim(self.class_sizes) > 0
        )

    @cached_property
    def placements(self) -> Placements | None:
        placements = self.metric.measure.placements
        return None if placements is None else placements(self.rows)

    def unit_scores(self) -> "Array | None":
        """Each unit's own score, or NaN if it does not count; None unless the value is their plain mean."""
        measure = self.metric.measure
        if measure.per_unit is None or self.compact or measure.statistic.cells(self.rows) is not None:
            return None
        scores = np.asarray(measure.per_unit(self.rows), np.float64)
        counted = scores[~np.isnan(scores)]
        is_mean = len(counted) and math.isclose(counted.mean(), self.value, rel_tol=1e-9, abs_tol=1e-15)
        return scores if is_mean else None


class Parts(NamedTuple):
    """What a jackknife leaves out in turn."""

    without: Callable[[int], Array]
    """The weights that leave out a part."""

    shares: Array
    """Of all the units, in each part."""

    repeats: "Array | None" = None
    """How many identical parts each stands for."""

    overlap: bool = False


def dense_codes(labels: "Array | Coded") -> Array:
    return np.unique(as_coded(labels).codes, return_inverse=True)[1]


def resampled_counts(size: int, seed: int) -> Array:
    """How often each unit comes up in `size` draws. They are first shared among cache-sized blocks."""
    draws, weights = np.array([size], np.int64), np.empty(size)
    if size > BLOCK:
        chances = np.full(-(-size // BLOCK), BLOCK / size)
        chances[-1] = 0  # NumPy gives the last block what remains.
        draws = np.random.default_rng(seed).multinomial(size, chances)
    draw_counts(draws, seed, weights)
    return weights


@dataclass(frozen=True, eq=False)
class ResamplingScheme:
    """The independent things are rows, groups of rows, or the units that `cells` counts."""

    rows: int
    groups: "Array | None" = None
    cells: "Array | None" = None

    @classmethod
    def of(cls, subject: MetricSample, rows: Rows) -> "ResamplingScheme":
        measure = subject.metric.measure
        if subject.clusters is not None:
            return cls(rows.size, groups=subject.clusters)
        if measure.groups and (groups := measure.groups(rows)) is not None:
            return cls(rows.size, groups=dense_codes(groups))
        return cls(rows.size, cells=measure.statistic.cells(rows))

    @classmethod
    def quickest(cls, subject: MetricSample) -> tuple["ResamplingScheme", Rows] | None:
        """With the rows that it is for: pooled ones where they serve. None if compact rows lack the units."""
        measure, rows = subject.metric.measure, None
        if subject.clusters is None and not measure.groups:
            rows = subject.rows.cached("pooled", lambda: measure.statistic.pooled(subject.rows))
        if rows is None and subject.compact:
            return None
        rows = subject.rows if rows is None else rows
        return cls.of(subject, rows), rows

    def same_as(self, other: "ResamplingScheme") -> bool:
        pairs = ((self.groups, other.groups), (self.cells, other.cells))
        return self.rows == other.rows and all(a is b or np.array_equal(a, b) for a, b in pairs)  # type: ignore[arg-type]

    @cached_property
    def draws(self) -> int:
        if self.cells is not None:
            return round(float(self.cells.sum()))
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    def _spread(self, weights: Array) -> Array:
        return weights if self.groups is None else weights[self.groups]

    def _share_of_cells(self, counts: Array) -> Array:
        assert self.cells is not None
        return np.asarray(counts.reshape(self.cells.shape) / np.where(self.cells > 0, self.cells, 1))

    def resample(self, seed: int) -> Array:
        if self.cells is None:
            return self._spread(resampled_counts(self.draws, seed))
        chances = self.cells.ravel() / self.cells.sum(dtype=np.float64)
        return self._share_of_cells(np.random.default_rng(seed).multinomial(self.draws, chances))

    def swap(self, seed: int) -> Array:
        """How much of each row changes sides, by a coin toss for each independent thing."""
        random = np.random.default_rng(seed)
        if self.cells is not None:
            return self._share_of_cells(random.binomial(np.rint(self.cells).astype(np.int64), 0.5))
        coins = np.unpackbits(np.frombuffer(random.bytes((self.draws + 7) // 8), np.uint8), count=self.draws)
        return self._spread(coins.astype(np.float64))

    def half(self, seed: int) -> Array:
        """A random half, counted twice so that totals keep their size."""
        return 2 * self.swap(seed)

    def share(self, weights: Array) -> float:
        """The share of the units that these weights hold."""
        return float(np.average(weights, weights=self.cells))

    def jackknife(self, seed: int, most: int, *, alike: bool = True) -> Parts:
        """Each independent thing if there are at most so many, and else that many random groups of them.

        With `alike`, one part may stand for all the units of its cell.
        """
        if self.cells is not None:
            return self._parts_of_cells(np.rint(self.cells).astype(np.int64), seed, most, alike)
        things = np.arange(self.draws)
        part_of = self._spread(
            things if self.draws <= most else np.random.default_rng(seed).permutation(things % most)
        )
        return Parts(lambda part: (part_of != part).astype(np.float64), np.bincount(part_of) / self.rows)

    def _parts_of_cells(self, cells: Array, seed: int, most: int, alike: bool) -> Parts:
        shape, cells = cells.shape, cells.ravel()
        sizes = np.maximum(cells, 1.0)

        def without(units: Array) -> Array:
            left = sizes.copy()
            np.subtract.at(left, units, 1)
            return np.divide(left, sizes, out=left).reshape(shape)

        used = np.flatnonzero(cells)
        if alike and len(used) <= most:
            return Parts(
                lambda part: without(used[part : part + 1]), np.full(len(used), 1 / self.draws), cells[used]
            )
        if self.draws <= _MOST_DEALT_UNITS:
            units = np.random.default_rng(seed).permutation(np.repeat(used, cells[used]))
            dealt = np.array_split(units, min(most, len(units)))
            return Parts(
                lambda part: without(dealt[part]), np.array([len(each) for each in dealt]) / len(units)
            )

        def thinned(part: int) -> Array:
            return 1 - self._share_of_cells(np.random.default_rng([seed, part]).binomial(cells, 1 / most))

        return Parts(thinned, np.full(most, 1 / most), overlap=True)


def seeds(seed: int, count: int, stream: int) -> list[int]:
    """Each resample has a seed of its own, so that it does not matter which thread draws it."""
    return np.random.SeedSequence([seed, stream]).generate_state(count, np.uint64).tolist()  # type: ignore[no-any-return]


def replicates(
    weights_for: Callable[[int], Array],
    keys: Sequence[int],
    scorers: Sequence[Callable[[Array], Value]],
    label: str,
) -> list[Array]:
    """Each scorer's value under the weights of each key. Only a few sets of weights exist at a time."""

    def trial(key: int) -> list[Value]:
        weights = weights_for(key)
        with np.errstate(all="ignore"):
            return [scorer(weights) for scorer in scorers]

    with collecting_warnings():  # What a metric says of a resample is not about the user's data.
        values = [trial(keys[0])]  # Alone, so that what scorers cache is made once.
        start = time.perf_counter()
        values += map(trial, keys[1:2])
        threaded = time.perf_counter() - start > _WORTH_THREADS_SECONDS  # Short calls only fight for the GIL.
        rest = keys[2:]
        for span in track(spans(len(rest), max(20, len(keys) // 50)), label):
            values += parallel_map(trial, rest[span]) if threaded else map(trial, rest[span])
    return [np.array(column, np.float64) for column in zip(*values, strict=True)]


def by_design(designs: Sequence[ResamplingScheme]) -> list[tuple[ResamplingScheme, list[int]]]:
    """The distinct designs and who has each, so that metrics share their draws."""
    groups: list[tuple[ResamplingScheme, list[int]]] = []
    for index, design in enumerate(designs):
        for known, members in groups:
            if known.same_as(design):
                members.append(index)
                break
        else:
            groups.append((design, [index]))
    return groups
