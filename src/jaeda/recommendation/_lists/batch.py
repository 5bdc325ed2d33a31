"""Users' lists with what is known beside them, and the counts that several metrics share."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaeda.core.additive import Summed, ratio
from jaeda.core.errors import InputError, warn
from jaeda.core.measure import Measure
from jaeda.core.rows import Array, Rows
from jaeda.recommendation._lists.catalogue import Catalogue
from jaeda.recommendation._lists.features import Features
from jaeda.recommendation._lists.further_data import FurtherData
from jaeda.recommendation._lists.history import History, Popularity
from jaeda.recommendation._lists.users import Users
from jaeda.retrieval._batch import RankedBatch
from jaeda.retrieval._items import Items, encoded
from jaeda.retrieval._lists import Lists, by_chunk
from jaeda.retrieval._ranking import Setting

Kept = TypeVar("Kept")


class Top(NamedTuple):
    """The start of each list. `codes` are places among the batch's `recommended` items."""

    offsets: Array
    codes: Array
    lengths: Array

    def sums(self, kernel: Callable[..., Array], *table: Array) -> Array:
        """A kernel's sum for each list, given a row of the table for each recommended item."""
        return np.concatenate(by_chunk(self.offsets, lambda _, offsets: kernel(offsets, self.codes, *table)))


@dataclass(kw_only=True, slots=True)
class ListBatch(RankedBatch):
    users: Users
    further: FurtherData
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    def _cached(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        if key not in self._cache:
            self._cache[key] = make()
        kept: Kept = self._cache[key]
        return kept

    @property
    def lists(self) -> Lists:
        """In rank order, with equal keys for equal items."""
        assert self.run.lists is not None
        return self.run.lists

    def shown(self, k: int | None) -> Array:
        return self.retrieved if k is None else np.minimum(self.retrieved, k)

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

    def needed_history(self, metric: str) -> History:
        if self.further.history is None:
            raise InputError(f"{metric} needs what the users had before: give history (--history FILE).")
        return self.further.history

    def needed_catalogue(self, metric: str) -> Catalogue:
        if self.further.catalogue is None:
            raise InputError(f"{metric} needs the catalogue: give items (--items FILE).")
        return self.further.catalogue

    def catalogue_places(self, metric: str) -> Array:
        """Where the catalogue has each recommended item."""
        catalogue = self.needed_catalogue(metric)
        places = self._cached("places", lambda: catalogue.places(self.recommended().ids()))
        if (absent := places < 0).any():
            record = int(np.argmax(self._coded()[0] == absent.argmax()))
            raise InputError(
                f"In {self.lists.name}, {self.lists.about(record)} is not in the catalogue, "
                f"{catalogue.name}, whose ids are like {catalogue.items.name(0)}. Recommended items that it "
                f"lacks: {absent.sum():,}."
            )
        return places

    def features(self, metric: str) -> Features:
        """A row for each item of the catalogue."""
        catalogue = self.needed_catalogue(metric)
        if catalogue.read_features is None:
            raise InputError(f"{metric} needs features, but there are only ids in {catalogue.name}.")
        return catalogue.read_features()

    def popularity(self, metric: str) -> Popularity:
        popularity, recommended = self.needed_history(metric).popularity, self.recommended()
        if len(recommended.keys) and not popularity.of(recommended, popularity.rows).any():
            warn(
                f"No recommended item is in the history. Check that the ids agree: it has "
                f"{popularity.items.name(0)}, and the lists have {recommended.name(0)}."
            )
        return popularity


class PerUser(NamedTuple):
    scores: Array
    """0 for a user who does not count."""

    counted: Array
    facts: Mapping[str, str | int] = {}


@dataclass(frozen=True)
class _UserScores(Summed[ListBatch]):
    formula: Callable[..., PerUser]
    options: tuple[tuple[str, Setting], ...]

    def extract(self, batch: ListBatch) -> Rows:
        scores, counted, facts = self.formula(batch, **dict(self.options))
        return Rows(batch.size, {"score": scores, "counted": counted}, facts)


def mean_over_users(
    formula: Callable[..., PerUser], *, yes_or_no: bool = False, **options: Setting
) -> Measure:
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
