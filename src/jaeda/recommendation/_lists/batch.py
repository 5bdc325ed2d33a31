"""Users' lists with what is known beside them, and the counts that several metrics share."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaeda._kernels.recommendation import tally
from jaeda.core.additive import Summed, ratio
from jaeda.core.errors import InputError, warn
from jaeda.core.measure import Measure
from jaeda.core.rows import Array, Rows
from jaeda.recommendation._lists.catalogue import Catalogue
from jaeda.retrieval._ids import Items, encoded, places_in
from jaeda.retrieval._lists import Lists, by_chunk, repeats_in
from jaeda.retrieval._pairing import by_unit
from jaeda.retrieval._ranking import RankedBatch

Kept = TypeVar("Kept")


class Top(NamedTuple):
    """The start of each list. `codes` are places among the batch's `recommended` items."""

    offsets: Array
    codes: Array
    lengths: Array

    def sums(self, kernel: Callable[[Array, Array, Array], Array], table: Array) -> Array:
        """A kernel's sum for each list, given a row of the table for each recommended item."""
        return np.concatenate(by_chunk(self.offsets, lambda _, offsets: kernel(offsets, self.codes, table)))


class Popularity(NamedTuple):
    """For each item of the history, its distinct users and its rows."""

    keys: Array
    users: Array
    rows: Array
    all_users: int

    def of(self, keys: Array, counts: Array) -> Array:
        """These items' counts, which are 0 for an item that is not in the history."""
        return np.asarray(np.append(counts, 0)[places_in(self.keys, keys)])


@dataclass(kw_only=True, slots=True)
class ListBatch(RankedBatch):
    """Equal items have equal keys throughout, and the lists are in rank order."""

    truth: Lists
    lists: Lists
    units: Array
    """Each list's user."""

    history: Lists | None
    baseline: Lists | None
    catalogue: Catalogue | None
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    def _cached(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        if key not in self._cache:
            self._cache[key] = make()
        kept: Kept = self._cache[key]
        return kept

    def by_user(self, values: Array) -> Array:
        return by_unit(values, self.units, self.size)

    def _coded(self) -> tuple[Array, Array]:
        return self._cached("coded", lambda: encoded(self.lists.items.keys))

    def recommended(self) -> Items:
        return Items(self._coded()[1], self.lists.items.text)

    def top(self, k: int | None) -> Top:
        def cut() -> Top:
            offsets, codes, lengths = self.lists.offsets, self._coded()[0], self.lists.lengths()
            if k is None or lengths.max(initial=0) <= k:
                return Top(offsets, codes, lengths)
            shown = np.minimum(lengths, k)
            kept = np.repeat(
                np.tile([True, False], len(shown)), np.column_stack([shown, lengths - shown]).ravel()
            )
            return Top(np.append(0, np.cumsum(shown)), codes[kept], shown)

        return self._cached(("top", k), cut)

    def needed_history(self, metric: str) -> Lists:
        if self.history is None:
            raise InputError(f"{metric} needs what the users had before: give history (--history FILE).")
        return self.history

    def needed_catalogue(self, metric: str) -> Catalogue:
        if self.catalogue is None:
            raise InputError(f"{metric} needs the catalogue: give items (--items FILE).")
        return self.catalogue

    def catalogue_places(self, metric: str) -> Array:
        """Where the catalogue has each recommended item."""
        catalogue = self.needed_catalogue(metric)
        places = self._cached("places", lambda: places_in(catalogue.items.keys, self.recommended().keys))
        if (absent := places < 0).any():
            record = int(np.argmax(self._coded()[0] == absent.argmax()))
            raise InputError(
                f"In {self.lists.name}, {self.lists.about(record)} is not in the catalogue, "
                f"{catalogue.name}, whose ids are like {catalogue.items.name(0)}. Recommended items that it "
                f"lacks: {absent.sum():,}."
            )
        return places

    def features(self, metric: str) -> Array:
        """A row for each item of the catalogue."""
        catalogue = self.needed_catalogue(metric)
        if catalogue.read_features is None:
            raise InputError(f"{metric} needs features, but there are only ids in {catalogue.name}.")
        return self._cached("features", catalogue.read_features)

    def popularity(self, metric: str) -> Popularity:
        history = self.needed_history(metric)

        def count() -> Popularity:
            codes, keys = encoded(history.items.keys)
            rows = tally(codes, len(keys))
            users = rows - tally(codes[repeats_in(history)[1]], len(keys))
            recommended = self.recommended()
            if len(recommended.keys) and places_in(keys, recommended.keys).max() < 0:
                warn(
                    f"No recommended item is in the history. Check that the ids agree: it has "
                    f"{history.items.name(0)}, and the lists have {recommended.name(0)}."
                )
            return Popularity(keys, users, rows, int(np.count_nonzero(history.lengths())))

        return self._cached("popularity", count)


class PerUser(NamedTuple):
    scores: Array
    """0 for a user who does not count."""

    counted: Array
    facts: Mapping[str, Any] = {}


@dataclass(frozen=True)
class _UserScores(Summed):
    formula: Callable[..., PerUser]
    options: tuple[tuple[str, Any], ...]

    def extract(self, batch: ListBatch) -> Rows:
        scores, counted, facts = self.formula(batch, **dict(self.options))
        return Rows(batch.size, {"score": scores, "counted": counted}, facts)


def mean_over_users(formula: Callable[..., PerUser], *, yes_or_no: bool = False, **options: Any) -> Measure:
    """The mean of `formula(batch, **options)` over the users that it counts."""

    def proportion(rows: Rows) -> tuple[float, float]:
        return float(rows["score"].sum()), float(rows["counted"].sum())

    statistic = _UserScores(formula, tuple(options.items()))
    return ratio(
        statistic,
        "score",
        "counted",
        proportion=proportion if yes_or_no else None,
        facts=lambda rows: rows.facts,
    )
