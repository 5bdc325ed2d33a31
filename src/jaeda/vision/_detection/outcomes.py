"""Each detection as right or wrong at one IoU, and precision, recall and F1 at a confidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaeda.core.measure import Scorer, Weights
from jaeda.core.rows import Array, Rows
from jaeda.vision._detection.curves import (
    PerClass,
    Selection,
    class_sums,
    labels_of,
    matched_detections,
    owners_in,
    share,
)

CONFIDENCE = 0.25


class Outcomes(NamedTuple):
    """A flag for each detection. One that is neither is ignored, or past the limit."""

    right: Array
    wrong: Array


def within_limit(rows: Rows, max_dets: int) -> Array:
    """Whether each detection is among the best of its class in its image."""
    labels, images = labels_of(rows).detections, owners_in(rows, "detections")
    within = np.ones(len(labels), bool)
    if max_dets < len(labels):
        within[max_dets:] = (labels[max_dets:] != labels[:-max_dets]) | (
            images[max_dets:] != images[:-max_dets]
        )
    return within


def outcomes_of(selection: Selection, rows: Rows) -> Outcomes:
    """At the selection's first threshold, on objects of all sizes."""

    def make() -> Outcomes:
        matches, matched = rows.ragged("matches"), matched_detections(rows)
        counts = rows.ragged("detections")["sizes"] & 1 > 0
        right = np.zeros(len(counts), bool)
        right[matched] = matches["hits"][:, 0] >> bit & 1
        counts[matched] = ~matches["ignored"][:, 0] >> bit & 1
        counts &= within_limit(rows, selection.max_dets) & (labels_of(rows).detections >= 0)
        return Outcomes(counts & right, counts & ~right)

    bit = selection.bits(rows)[0]
    return rows.cached((Outcomes, bit, selection.max_dets), make)


def rate_of(rate: str, right: Array, tried: Array, objects: Array) -> Array:
    """NaN without objects. Without detections, precision is 0."""
    part, whole = {
        "precision": (right, tried),
        "recall": (right, objects),
        "f1": (2 * right, tried + objects),
    }[rate]
    return np.where(objects > 0, share(part, whole, 0), np.nan)


@dataclass(frozen=True)
class AtConfidence:
    """A rate of each class, from the detections that reach a confidence."""

    rate: str
    confidence: float

    def _counts(self, selection: Selection, rows: Rows) -> Callable[[Weights], list[Array]]:
        right, wrong = outcomes_of(selection, rows)
        labels = labels_of(rows)
        images = owners_in(rows, "detections")
        sure = rows.ragged("detections")["score"] >= self.confidence
        sums = [
            class_sums(labels.detections[these], images[these], None, len(labels.names))
            for these in (sure & right, sure & (right | wrong))
        ]
        sums.append(selection.objects(rows))
        return lambda weights: [each(weights) for each in sums]

    def __call__(self, selection: Selection, rows: Rows) -> PerClass:
        counts = self._counts(selection, rows)
        return lambda weights: rate_of(self.rate, *counts(weights))

    def by_image(self, selection: Selection, rows: Rows) -> list[Array]:
        """Each image's right detections, all that count, and objects."""
        (right, wrong), images = outcomes_of(selection, rows), owners_in(rows, "detections")
        sure = rows.ragged("detections")["score"] >= self.confidence
        objects = owners_in(rows, "objects")[rows.ragged("objects")["sizes"] & 1 > 0]
        return [
            np.bincount(each, minlength=rows.size).astype(np.float64)
            for each in (images[sure & right], images[sure & (right | wrong)], objects)
        ]


@dataclass(frozen=True)
class OfAllClasses:
    """A metric's `prepare`, which pools the classes."""

    selection: Selection
    of: AtConfidence

    def __call__(self, rows: Rows) -> Scorer:
        self.selection.warn_if_cut_short(rows)
        counts = np.array(self.of.by_image(self.selection, rows))

        def scorer(weights: Weights) -> float:
            totals = (counts if weights is None else counts * weights).sum(axis=1, keepdims=True)
            return float(rate_of(self.of.rate, *totals)[0])

        return scorer

    def support(self, rows: Rows) -> float:
        _, tried, objects = (float(each.sum()) for each in self.of.by_image(self.selection, rows))
        return tried if self.of.rate == "precision" and tried else objects

    def per_image(self, rows: Rows) -> Array:
        return rate_of(self.of.rate, *self.of.by_image(self.selection, rows))
