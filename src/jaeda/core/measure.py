"""The one idea: statistics per unit, then a weighted score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from jaeda.core.details import Details
from jaeda.core.rows import Array, Column, Rows

if TYPE_CHECKING:
    import typing_extensions

    from jaeda.core.metric import Scored

    BatchT = typing_extensions.TypeVar("BatchT", default=Any)
else:
    BatchT = TypeVar("BatchT")

Value: TypeAlias = float | Any
"""A float, or an array with one float for each of `Measure.keys`."""

Weights: TypeAlias = "Array | None"
"""How many times each unit counts, as float64. They equal repeating the units, so 0 removes one."""

Scorer: TypeAlias = Callable[[Weights], Value]
"""Runs on several threads at once. Gives NaN where the value is undefined; the core then warns."""


@dataclass(frozen=True)
class Statistic(Generic[BatchT]):
    """The costly work. A subclass is a frozen dataclass, so that equal ones share a single pass."""

    order_matters = False
    """True if the score depends on the order of the units. They then come sorted by id."""

    version: ClassVar[int] = 1
    """Of its saved columns. To rename one or change its meaning, raise this and write `migrated`."""

    truth_columns: ClassVar[tuple[str, ...]] = ("truth",)
    """The columns that depend on the truth alone; a.b is the column b of the Ragged a."""

    def extract(self, batch: BatchT) -> Rows:
        """A row for each unit of the task's batch. The rows may be views of the user's arrays."""
        raise NotImplementedError

    def migrated(self, rows: Rows, version: int) -> Rows:
        """Rows that an earlier `version` saved, as this one would have them."""
        raise NotImplementedError

    def details(self, scored: "Scored") -> Details:
        """Tables and curves, from the chosen metrics whose statistic has this class. Rows may be compact."""
        return {}

    def with_repeats_joined(self, rows: Rows, items: Array) -> Rows | None:
        """If rows with one id are samples of one item: a row an item. `items` numbers each row's from 0."""
        return None

    def truths(self, rows: Rows) -> Mapping[str, Column]:
        """Further columns that depend on the truth alone, if they must be worked out."""
        return {}

    def joined(self, other: "Statistic") -> "Statistic | None":
        """One statistic whose rows serve the metrics of both, if there is one."""
        return self if other == self else None

    def kept(self, rows: Rows) -> Rows:
        """Extracted rows that share no memory with the user's arrays."""
        return rows.copy()

    def compact(self, rows: Rows) -> Rows:
        """Fewer rows with the same unweighted score. Also gets compact rows that have been concatenated."""
        return rows

    def terms(self, rows: Rows) -> Rows | None:
        """From full rows: what each unit adds to the totals that `Measure.of_totals` reads, if any.

        Compact state keeps their cross-products, and so has intervals.
        """
        return None

    def cells(self, rows: Rows) -> "Array | None":
        """If a row is not a unit: how many units it stands for, as (rows,), or by kind as (rows, kinds).

        Scorers then get weights of this shape, each a multiplier of its cell, as well as one a row.
        """
        return None

    def pooled(self, rows: Rows) -> Rows | None:
        """Full or compact rows with identical units pooled into `cells`, if that loses nothing.

        Resampling a few cells is much faster than resampling each unit, and works on compact state.
        """
        return None


class Sums(Protocol):
    """The total of each of a statistic's `terms`. All may have a further first axis, for many samples."""

    facts: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any: ...

    @property
    def units(self) -> Any: ...


class Placements(NamedTuple):
    """DeLong's components in row order: for each example, the share of its pairs that is ranked right."""

    positives: Array
    negatives: Array
    positive_counts: "Array | None" = None
    negative_counts: "Array | None" = None

    @property
    def sides(self) -> list[tuple[Array, "Array | None"]]:
        return [(self.positives, self.positive_counts), (self.negatives, self.negative_counts)]

    @property
    def sizes(self) -> list[float]:
        return [len(shares) if counts is None else float(counts.sum()) for shares, counts in self.sides]


@dataclass(slots=True)
class Measure:
    """What a metric's definition builds from its options. The hooks after `prepare` serve inference."""

    statistic: Statistic
    prepare: Callable[[Rows], Scorer]
    """Does once what does not depend on the weights, such as a sort. Never changes the rows."""

    needs: Literal["labels", "scores", "probabilities", "margins"] | None = None
    """What a classifier must give for this metric; None in other tasks."""

    counts: bool = False
    """True if the value is a count, which prints as a whole number."""

    swappable: bool = False
    """True if two systems' rows may be mixed, as counts may and raw scores may not."""

    as_ranks: Callable[[Rows], Rows] | None = None
    """If only the order of the scores counts: the rows with ranks in their place, which may be mixed."""

    smooth: bool = True
    """False if single units decide the value, as they do a median. The jackknife misjudges its error."""

    biased_upward: bool = False
    """True if noise can only raise the value, by about as much as its error, as it does mAP and ECE."""

    support: Callable[[Rows], Value] | None = None
    """If the value rests on some examples only, as AUC does on the rarer class: how many, unweighted.

    An array has a count for each entry of the value, or for each class that the value is a plain mean of.
    """

    failure: float | None = None
    """If the range has no worst end: what a wholly wrong unit scores. A perfect score's doubt needs it."""

    of_totals: Callable[[Sums], Value] | None = None
    """The value from the totals of `Statistic.terms`, broadcast over any further first axis."""

    per_unit: Callable[[Rows], Array] | None = None
    """Each unit's own score, or NaN."""

    proportion: Callable[[Rows], tuple[float, float] | None] | None = None
    """Successes and independent trials, for Wilson's interval; None if the data is weighted."""

    placements: Callable[[Rows], Placements | None] | None = None
    """For DeLong's variance; None unless the data is binary and unweighted."""

    groups: Callable[[Rows], "Array | None"] | None = None
    """An integer for each row, if rows must be resampled in groups."""

    keys: Callable[[Rows], Sequence[Any]] | None = None
    """If the value is an array: what each entry is for. Weights never change the array's length."""

    facts: Callable[[Rows], Mapping[str, Any]] | None = None
    """What the signature says of the data."""
