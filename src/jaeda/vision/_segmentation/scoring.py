"""From counts by class to one score: which classes count, and how they are averaged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from jaeda.core.additive import Totals
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.measure import Measure, Scorer, Value, Weights
from jaeda.core.rows import Array, Ragged, Rows
from jaeda.vision._segmentation.counts import NAMES, PixelCounts, class_totals, named
from jaeda.vision._segmentation.intake import Masks

Fraction: TypeAlias = Callable[[Any], tuple[Array, Array]]
"""From the columns true, predicted and correct: the top and the bottom of each class's score."""

_USUAL_VOIDS = (255, 65535)
_ABSENT = {"skip": np.nan, "zero": 0.0, "one": 1.0}


@dataclass(frozen=True)
class Scoring:
    fraction: Fraction
    counts: PixelCounts
    labels: tuple[int, ...] | None
    absent: str
    average: str

    def classes(self, rows: Rows) -> Array:
        """The labels that are scored."""
        if self.labels is not None:
            return np.array(self.labels, np.int64)
        names, known = rows.facts[NAMES], self.counts.num_classes
        if self.absent != "skip" and known is None and not names:
            raise InputError(
                f"absent={self.absent} must know the classes: give num_classes, labels or class_names."
            )
        stated = np.arange(known) if known else np.array([int(label) for label in names or ()], np.int64)
        if self.absent != "skip" and known is None:
            # Else an image's score would depend on the labels of the others in its batch.
            met = np.setdiff1d(class_totals(rows).keys, [*stated.tolist(), *self.counts.ignored])
            if len(met):
                raise InputError(
                    f"absent={self.absent} takes the classes from class_names, which lacks {listing(met)}."
                )
        return np.setdiff1d(
            np.union1d(stated, np.array(class_totals(rows).keys, np.int64)), self.counts.ignored
        )

    def prepare(self, rows: Rows) -> Scorer:
        totals, classes = class_totals(rows), self.classes(rows)
        _warn_of_void_labels(rows, self)
        if self.average == "images":
            return lambda weights: _mean_of_images(Totals(rows, weights))
        # A class that was never met reads the 0 that is appended to each total.
        places = {label: place for place, label in enumerate(totals.keys)}
        chosen = np.array([places.get(label, -1) for label in classes.tolist()], np.int64)

        def score(weights: Weights) -> Value:
            counts = {name: np.append(sums, 0.0)[chosen] for name, sums in totals.under(weights).items()}
            top, bottom = self.fraction(counts)
            if self.average == "micro":
                return top.sum() / bottom.sum()
            each = np.where(bottom > 0, top / bottom, _ABSENT[self.absent])
            if self.average == "none":
                return each
            shares = counts["true"] if self.average == "weighted" else ~np.isnan(each)
            return np.nansum(each * shares) / shares.sum()

        return score

    def each_image(self, rows: Rows) -> Array:
        """The score that each image would have by itself."""
        records: Ragged = rows["classes"]
        classes, owners = self.classes(rows), records.owners()
        top, bottom = self.fraction(records)
        counted = np.isin(records["key"], classes) & (bottom > 0)

        def total(values: Any) -> Array:
            return np.bincount(owners[counted], values[counted], rows.size).astype(np.float64)

        with np.errstate(all="ignore"):
            if self.average == "micro":
                return total(top) / total(bottom)
            if self.average == "weighted":
                return total(top / bottom * records["true"]) / total(records["true"])
            sums, present = total(top / bottom), total(counted)
            if self.absent == "skip":
                return sums / present
            return np.asarray((sums + _ABSENT[self.absent] * (len(classes) - present)) / len(classes))

    def facts(self, rows: Rows) -> Mapping[str, Any]:
        from_names = self.absent != "skip" and self.labels is None and self.counts.num_classes is None
        return {"classes": len(self.classes(rows))} if from_names else {}


@dataclass(frozen=True)
class ImageScores(PixelCounts):
    """The counts, and each image's own score, which compact rows could not give back."""

    scoring: Scoring

    def extract(self, batch: Masks) -> Rows:
        rows = super().extract(batch)
        scores = self.scoring.each_image(rows)
        more = {"score": np.nan_to_num(scores), "scored": (~np.isnan(scores)).astype(np.int64)}
        return Rows(rows.size, {**rows.columns, **more}, rows.facts)


def _mean_of_images(totals: Totals) -> Value:
    return totals["score"] / totals["scored"]


def _warn_of_void_labels(rows: Rows, scoring: Scoring) -> None:
    totals = class_totals(rows)
    odd = [(place, label) for place, label in enumerate(totals.keys) if label < 0 or label in _USUAL_VOIDS]
    counts = totals.under(None) if odd else {}
    for place, label in odd:
        if label in scoring.counts.ignored or (scoring.counts.num_classes or 0) > max(label, 0):
            continue
        if not counts["predicted"][place]:
            warn(
                f"The label {label} is in the truth and never predicted. If it marks void pixels, pass "
                f"ignore_index={label} (--ignore-index {label}); if it is a class, number both sides alike."
            )
        elif not counts["true"][place]:
            warn(
                f"The label {label} is predicted and never in the truth. Do both sides number classes alike?"
            )


def measure(
    fraction: Fraction,
    ignore_index: int | Sequence[int] | None,
    num_classes: int | None,
    labels: int | Sequence[int] | None,
    absent: str,
    average: str,
) -> Measure:
    ignored, scored = tuple(sorted(set(_listed(ignore_index)))), _listed(labels)
    if len(set(scored)) < len(scored):
        raise InputError(f"labels names a class twice: {listing(scored, 20)}.")
    if both := [label for label in scored if label in ignored]:
        raise InputError(f"{listing(both)} is in both labels and ignore_index.")
    if outside := [label for label in scored if num_classes and not 0 <= label < num_classes]:
        raise InputError(f"labels has {listing(outside)}, which num_classes={num_classes} rules out.")
    counts = PixelCounts(ignored, num_classes)
    scoring = Scoring(fraction, counts, scored or None, absent, average)
    return Measure(
        ImageScores(ignored, num_classes, scoring) if average == "images" else counts,
        scoring.prepare,
        swappable=True,
        per_unit=None if average == "none" else scoring.each_image,
        keys=(lambda rows: named(scoring.classes(rows), rows)) if average == "none" else None,
        facts=scoring.facts,
    )


def _listed(labels: int | Sequence[int] | None) -> tuple[int, ...]:
    return () if labels is None else (labels,) if isinstance(labels, int) else tuple(labels)


def jaccard(counts: Any) -> tuple[Array, Array]:
    return counts["correct"], counts["true"] + counts["predicted"] - counts["correct"]


def overlap(counts: Any) -> tuple[Array, Array]:
    return 2 * counts["correct"], counts["true"] + counts["predicted"]


def recall(counts: Any) -> tuple[Array, Array]:
    return counts["correct"], counts["true"]
