"""The slices of compact state, which cannot be cut out of the totals later.

Compacting a slice costs the same for 2 units as for 200, so units wait until there are enough of them.
The compact rows of all the slices then lie in one table: a sample with a row for each slice.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from jaeda.core.errors import InputError
from jaeda.core.rows import Coded, Column, Ragged, Rows, bytes_in, concatenate
from jaeda.engine.samples import Reduction, Sample, Series, joined
from jaeda.engine.tags import slices_of

_NAME, _UNITS, _ROWS = "name", "units", "rows"
_FEWEST_WAITING_BYTES = 1 << 20
_WAITING_BYTES_A_SLICE = 4096


@dataclass(frozen=True, slots=True)
class CompactSlices:
    slicings: frozenset[str]
    tables: Series = field(default_factory=Series)
    waiting: Series = field(default_factory=Series)
    """Full rows, with their tags."""

    waiting_bytes: int = 0

    @classmethod
    def of_table(cls, table: Sample) -> "CompactSlices":
        return cls(frozenset(name.partition("=")[0] for name in _names(table)), Series((table,)))

    def with_units(self, samples: Sequence[Sample], compacted: Reduction) -> "CompactSlices":
        grown = self
        for sample in samples:
            try:
                waiting = grown.waiting.appended([sample])
            except InputError:  # Full rows may differ where compact ones agree, as with and without weights.
                grown = grown._folded(compacted)
                waiting = Series((sample,))
            size = grown.waiting_bytes + sum(map(bytes_in, sample.rows)) + 4 * sample.units
            grown = CompactSlices(self.slicings, grown.tables, waiting, size)
            slices = max((table.rows[0].size for table in grown.tables.samples()), default=0)
            if size > max(_FEWEST_WAITING_BYTES, _WAITING_BYTES_A_SLICE * slices):
                grown = grown._folded(compacted)
        return grown

    def merged(
        self, other: "CompactSlices", in_my_order: Callable[[Sample], Sample], compacted: Reduction
    ) -> "CompactSlices":
        tables, waiting = (
            list(map(in_my_order, series.samples())) for series in (other.tables, other.waiting)
        )
        grown = self.tables.appended(tables, _each_slice_once(compacted))
        return CompactSlices(self.slicings, grown, self.waiting, self.waiting_bytes).with_units(
            waiting, compacted
        )

    def table(self, compacted: Reduction) -> Sample:
        return self._folded(compacted).tables.whole(_each_slice_once(compacted))

    def _folded(self, compacted: Reduction) -> "CompactSlices":
        if not self.waiting.samples():
            return self
        whole = self.waiting.whole()
        assert whole.tags is not None
        untagged = Sample(whole.units, whole.rows, Rows(whole.units, {}))
        table = table_of(
            {name: compacted(untagged.take(units)) for name, units in slices_of(whole.tags).items()}
        )
        return CompactSlices(self.slicings, self.tables.appended([table], _each_slice_once(compacted)))


def table_of(slices: Mapping[str, Sample]) -> Sample:
    units = np.array([sample.units for sample in slices.values()], np.int64)
    passes = []
    for parts in zip(*(sample.rows for sample in slices.values()), strict=True):
        rows = concatenate(parts)
        passes.append(Rows(len(parts), {_ROWS: Ragged.of([p.size for p in parts], rows.columns)}, rows.facts))
    tags = Rows(
        len(units), {_NAME: Coded(np.arange(len(units), dtype=np.int32), list(slices)), _UNITS: units}
    )
    return Sample(len(units), passes, tags)


def slices_in(table: Sample) -> dict[str, Sample]:
    assert table.tags is not None
    passes = zip(*map(_rows_of_each, table.rows), strict=True)
    entries = zip(_names(table), table.tags[_UNITS].tolist(), passes, strict=True)
    return {name: Sample(units, rows, None) for name, units, rows in entries}


def _names(table: Sample) -> list[str]:
    assert table.tags is not None
    return list(table.tags.labels(_NAME).tolist())


def _rows_of_each(rows: Rows) -> Iterator[Rows]:
    records = rows.ragged(_ROWS)
    ends = records.offsets.tolist()
    together = Rows(ends[-1], records.columns, rows.facts)
    return (together.take(np.arange(start, end)) for start, end in pairwise(ends))


def _each_slice_once(compacted: Reduction) -> Reduction:
    def reduced(table: Sample) -> Sample:
        assert table.tags is not None
        names, units = table.tags.labels(_NAME), table.tags[_UNITS]
        assert isinstance(names, Coded)
        order = np.argsort(names.codes, kind="stable")
        counts = np.bincount(names.codes)
        if counts.max() == 1:
            return table
        again = order[counts[names.codes[order]] > 1]
        starts = np.flatnonzero(np.diff(names.codes[again], prepend=-1))
        together = table.take(again)
        # The entries of one slice now lie side by side, so wider offsets join them.
        passes = []
        for rows in together.rows:
            records = rows.ragged(_ROWS)
            offsets = records.offsets[np.append(starts, len(again))]
            passes.append(Rows(len(starts), {_ROWS: Ragged(offsets, records.columns)}, rows.facts))
        tags: dict[str, Column] = {
            _NAME: Coded(names.codes[again[starts]], names.names),
            _UNITS: np.add.reduceat(units[again], starts),
        }
        repeated = slices_in(Sample(len(starts), passes, Rows(len(starts), tags)))
        once = table.take(np.flatnonzero(counts[names.codes] == 1))
        return joined([once, table_of({name: compacted(sample) for name, sample in repeated.items()})])

    return reduced
