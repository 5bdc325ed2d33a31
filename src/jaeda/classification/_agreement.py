"""Scores of the whole confusion matrix. A tally's classes run along its first axis."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from jaeda.classification._counts import ConfusionCounts, Tally
from jaeda.classification._decisions import Decisions, counted
from jaeda.classification._fractions import chosen_classes
from jaeda.classification._indicators import Indicators
from jaeda.classification._ranking import Steps
from jaeda.classification._tuning import Tunable, tally_at
from jaeda.core.errors import InputError, listing, warn
from jaeda.core.measure import Measure, Scorer, Value, Weights
from jaeda.core.rows import Array, Label, Rows


def share_of_examples(
    statistic: Decisions, pos_label: Label, labels: Sequence[Label] | None, *, wrong: bool
) -> Measure:
    """The share that is right, or else the share of labels that is wrong."""

    def per_unit(rows: Rows) -> Array:
        counts = counted(rows, pos_label, labels)
        if wrong and isinstance(counts, Indicators):
            return counts.each_wrong() / len(counts.classes)
        return 1 - counts.each_correct() if wrong else counts.each_correct()

    def fraction(counts: ConfusionCounts | Indicators, weights: Weights) -> tuple[float, float]:
        return counts.wrong(weights) if wrong else counts.correct(weights)

    def prepare(rows: Rows) -> Scorer:
        counts = counted(rows, pos_label, labels)
        return lambda weights: np.divide(*fraction(counts, weights))

    def proportion(rows: Rows) -> tuple[float, float] | None:
        counts = counted(rows, pos_label, labels)
        are_trials = not counts.is_weighted and not (wrong and isinstance(counts, Indicators))
        return fraction(counts, None) if are_trials else None

    def at_steps(steps: Steps) -> Array:
        tally = tally_at(steps)
        return np.asarray(np.sum(tally.actual - tally.hits if wrong else tally.hits, axis=0) / tally.total)

    return Tunable(
        statistic,
        prepare,
        statistic.needs,
        swappable=True,
        per_unit=per_unit,
        proportion=proportion,
        at_steps=at_steps,
    )


def _single_label(name: str, rows: Rows, pos_label: Label, labels: Sequence[Label] | None) -> ConfusionCounts:
    counts = counted(rows, pos_label, labels)
    if not isinstance(counts, ConfusionCounts):
        raise InputError(f"{name} needs one label an example, but the data is multilabel.")
    return counts


def of_classes(
    name: str,
    statistic: Decisions,
    pos_label: Label,
    score: Callable[[Tally], Value],
    each_class: bool = False,
) -> Tunable:
    """`each_class` says that the score is a plain mean over the true classes."""

    def prepare(rows: Rows) -> Scorer:
        counts = _single_label(name, rows, pos_label, None)
        return lambda weights: float(score(counts.tally(weights)))

    def support(rows: Rows) -> Value:
        sizes = np.asarray(counted(rows, pos_label, None).unweighted().actual)
        return sizes if each_class else float(sizes.sum() - sizes.max())

    return Tunable(
        statistic,
        prepare,
        statistic.needs,
        swappable=True,
        support=support,
        at_steps=lambda steps: np.asarray(score(tally_at(steps))),
    )


def mean_recall(tally: Tally, adjusted: bool) -> Value:
    classes = np.count_nonzero(tally.actual, axis=0)
    total = np.nansum(tally.hits / tally.actual, axis=0)
    return np.where(classes > adjusted, np.divide(total - adjusted, classes - adjusted), np.nan)


def matthews(tally: Tally) -> Value:
    varies = np.minimum(np.count_nonzero(tally.predicted, axis=0), np.count_nonzero(tally.actual, axis=0)) > 1
    if not np.any(varies):
        warn("mcc counts as 0, since the truth or the prediction has a single class.")
    hits, said, true = (np.divide(totals, tally.total) for totals in tally[:3])
    spread = np.sqrt((true * (1 - true)).sum(axis=0) * (said * (1 - said)).sum(axis=0))
    return np.where(varies, ((hits - true * said).sum(axis=0) / spread).clip(-1, 1), 0.0)


def _plain_kappa(tally: Tally) -> Value:
    hits, said, true = (np.divide(totals, tally.total) for totals in tally[:3])
    return 1 - (true - hits).sum(axis=0) / (true * (said.sum(axis=0) - said)).sum(axis=0)


def cohen(
    statistic: Decisions, pos_label: Label, labels: Sequence[Label] | None, costs: str | None
) -> Measure:
    measure = of_classes("kappa", statistic, pos_label, _plain_kappa)

    def prepare(rows: Rows) -> Scorer:
        counts = _single_label("kappa", rows, pos_label, labels)
        given = _places_in(labels, counts.classes) if labels else None
        if given is None:
            _require_order(counts.classes)

        def score(weights: Weights) -> float:
            truth, pred, mass = counts.cells(weights)
            places = given
            if places is None:
                places = np.cumsum(np.broadcast_to(counts.tally(weights).present, len(counts.classes))) - 1
            truth, pred = places[truth], places[pred]
            held = (truth >= 0) & (pred >= 0) & (mass > 0)
            return _kappa(truth[held], pred[held], mass[held] / mass[held].sum(), costs)

        return score

    if labels or costs:
        measure.prepare = prepare
    return measure


def _places_in(labels: Sequence[Label], classes: Sequence[Label]) -> Array:
    chosen = chosen_classes(labels, classes, required=False)
    places = np.full(len(classes), -1)
    places[chosen[chosen >= 0]] = np.flatnonzero(chosen >= 0)
    if others := [label for label, place in zip(classes, places.tolist(), strict=True) if place < 0]:
        warn(
            f"kappa leaves out the examples that are, or are predicted as, {listing(others)}: not in labels."
        )
    return places


def _require_order(classes: Sequence[Label]) -> None:
    if len(classes) < 3:
        return
    if isinstance(classes[0], str):
        raise InputError(
            f"kappa with weights needs the order of the classes, which text does not tell. List "
            f"{listing(classes, 10)} from one end of the scale to the other in labels=[...] (--labels a,b,c)."
        )
    if len(set(np.diff(np.array(classes, object)).tolist())) > 1:
        warn(
            f"kappa takes the labels that occur, {listing(classes, 10)}, as evenly spaced. "
            "If the scale has more, list all of it in labels."
        )


def _kappa(truth: Array, pred: Array, shares: Array, costs: str | None) -> float:
    """From each cell's places on the scale. The chance term takes time linear in the classes."""
    if not len(shares) or min(truth.min(), pred.min()) == (last := max(truth.max(), pred.max())):
        return math.nan
    true, said, apart = (
        np.bincount(truth, shares, last + 1),
        np.bincount(pred, shares, last + 1),
        truth - pred,
    )
    if costs == "linear":  # Two places are as far apart as there are cuts between them.
        true, said = np.cumsum(true)[:-1], np.cumsum(said)[:-1]
        observed, chance = np.abs(apart), (true * (1 - said) + said * (1 - true)).sum()
    elif costs == "quadratic":
        mean = (shares * pred).sum()
        observed, chance = apart**2, (shares * ((truth - mean) ** 2 + (pred - mean) ** 2)).sum()
    else:
        observed, chance = apart != 0, (true * (1 - said)).sum()
    return float(1 - (shares * observed).sum() / chance)
