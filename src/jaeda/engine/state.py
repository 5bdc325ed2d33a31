"""What an evaluator keeps: every unit's rows, or compact totals. Adding to a state makes a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jaeda.core.errors import InputError
from jaeda.core.ids import id_order
from jaeda.core.measure import Statistic
from jaeda.core.rows import Array, Rows, check_joinable, check_same_names, concatenate
from jaeda.engine.tags import IDS, in_one_form, slices_of

WHOLE = ""
_FEW_UNITS = 4096
_LONG_RUN = 256


@dataclass(frozen=True)
class Sample:
    """Some units: their rows for each pass of the plan, and their tags unless the rows are compact."""

    units: int
    rows: Sequence[Rows]
    tags: Rows | None

    def take(self, units: Array) -> "Sample":
        assert self.tags is not None
        return Sample(len(units), [rows.take(units) for rows in self.rows], self.tags.take(units))

    def tag(self, name: str) -> Any:
        return None if self.tags is None else self.tags.columns.get(name)

    def distinct(self) -> "Sample":
        """In the order of the ids, with each id once."""
        if self.tags is None or IDS not in self.tags:
            return self
        order = id_order(self.tags[IDS], [*self.rows, self.tags])
        return self if order is None else self.take(order)

    def bulk(self) -> int:
        return sum(rows.size for rows in self.rows)


def _joined(samples: Sequence[Sample]) -> Sample:
    tags = in_one_form([sample.tags for sample in samples if sample.tags is not None])
    rows = [concatenate(parts) for parts in zip(*(sample.rows for sample in samples), strict=True)]
    return Sample(sum(sample.units for sample in samples), rows, concatenate(tags) if tags else None)


@dataclass(frozen=True)
class State:
    statistics: Sequence[Statistic]
    compact: bool
    runs: Mapping[str, tuple[Sample, ...]]
    """The samples so far. Compact state also has a run for each slice, since it cannot cut one out later."""

    @property
    def units(self) -> int:
        return sum(sample.units for sample in self.runs.get(WHOLE, ()))

    def with_batch(self, sample: Sample) -> "State":
        assert sample.tags is not None
        if not self.compact:
            rows = [
                statistic.kept(rows) for statistic, rows in zip(self.statistics, sample.rows, strict=True)
            ]
            return self.with_runs({WHOLE: [Sample(sample.units, rows, sample.tags.copy())]})
        runs = {WHOLE: [Sample(sample.units, [rows.copy() for rows in self._compacted(sample).rows], None)]}
        for name, units in slices_of(sample.tags).items():
            runs[name] = [self._compacted(sample.take(units))]
        return self.with_runs(runs)

    def with_runs(self, more: Mapping[str, Sequence[Sample]]) -> "State":
        runs = dict(self.runs)
        if runs and more and (odd := _slicings(runs) ^ _slicings(more)):
            raise InputError(
                f"Some batches have by {min(odd)} and others do not. Give it for all or for none."
            )
        for name, samples in more.items():
            for sample in samples:
                runs[name] = self._appended(runs.get(name, ()), sample)
        return State(self.statistics, self.compact, runs)

    def _appended(self, run: tuple[Sample, ...], sample: Sample) -> tuple[Sample, ...]:
        if run:
            first = run[0]
            for old, new in zip(first.rows, sample.rows, strict=True):
                check_joinable(old, new)
            if first.tags is not None and sample.tags is not None:
                check_same_names(first.tags.columns, sample.tags.columns)
            # Facts, such as a catalogue, are kept once.
            pairs = zip(first.rows, sample.rows, strict=True)
            sample = Sample(
                sample.units, [Rows(new.size, new.columns, old.facts) for old, new in pairs], sample.tags
            )
        # Joining samples of like size keeps the run short, and the total work at n log n.
        while run and run[-1].bulk() <= 2 * sample.bulk() and self._worth_joining(run):
            sample, run = _joined([run[-1], sample]), run[:-1]
            sample = self._compacted(sample) if self.compact else sample
        return (*run, sample)

    def _worth_joining(self, run: tuple[Sample, ...]) -> bool:
        return self.compact or run[-1].units < _FEW_UNITS or len(run) > _LONG_RUN

    def _compacted(self, sample: Sample) -> Sample:
        rows = [statistic.compact(rows) for statistic, rows in zip(self.statistics, sample.rows, strict=True)]
        return Sample(sample.units, rows, None)

    def merged(self, other: "State", passes: Sequence[int]) -> "State":
        """`passes` gives, for each statistic here, its index in the other state."""
        return self.with_runs(
            {
                name: [Sample(each.units, [each.rows[index] for index in passes], each.tags) for each in run]
                for name, run in other.runs.items()
            }
        )

    def sample(self, name: str = WHOLE) -> Sample:
        run = self.runs[name]
        sample = _joined(run)
        # Fresh Rows, so that what the metrics cache on them does not stay in the state.
        sample = Sample(sample.units, [Rows(r.size, r.columns, r.facts) for r in sample.rows], sample.tags)
        return self._compacted(sample) if self.compact and len(run) > 1 else sample

    def slices(self, whole: Sample) -> dict[str, Sample]:
        if whole.tags is None:
            return {name: self.sample(name) for name in sorted(self.runs, key=_slice_order) if name != WHOLE}
        return {name: whole.take(units) for name, units in slices_of(whole.tags).items()}


def _slicings(runs: Mapping[str, Any]) -> set[str]:
    return {name.partition("=")[0] for name in runs if name != WHOLE}


def _slice_order(name: str) -> tuple[str, float, str]:
    column, _, value = name.partition("=")
    return column, int(value) if value.removeprefix("-").isdecimal() else float("inf"), value
