"""The confusion matrix, the table of classes, and the ROC and precision-recall curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaeda.classification._classes import indices_of
from jaeda.classification._counts import ConfusionCounts
from jaeda.classification._decisions import Decisions, counted
from jaeda.classification._indicators import Indicators
from jaeda.classification._rates import (
    F1,
    FALL_OUT,
    PRECISION,
    RECALL,
    chosen_classes,
    negatives,
    picked,
    shares,
)
from jaeda.classification._scores import Problems, Scores, problems_of
from jaeda.core.details import Confusion, Curves, Detail, Table
from jaeda.core.metric import ConfiguredMetric, Scored
from jaeda.core.rows import Label, Rows

MOST_CONFUSED_CLASSES = 4096
_MOST_CURVES = 12


def details(scored: Scored) -> dict[str, Detail]:
    """Each follows the options of the first metric of its kind."""
    found: dict[str, Detail] = {}
    if first := _first(scored, Decisions):
        options, rows = first[0].options, first[1]
        counts = counted(rows, options.get("pos_label", 1), options.get("labels"))
        if isinstance(counts, ConfusionCounts) and len(counts.classes) <= MOST_CONFUSED_CLASSES:
            found["confusion_matrix"] = confusion(counts, None)
        found["per_class"] = class_table(counts, None, fill(options.get("zero_division", "warn")))
    if first := _first(scored, Scores):
        options, rows = first[0].options, first[1]
        problems = problems_of(rows, options["bins"], options["pos_label"], options["labels"])
        found |= _curves(problems, options["labels"])
    return found


def _first(scored: Scored, kind: type) -> tuple[ConfiguredMetric, Rows] | None:
    return next((pair for pair in scored if isinstance(pair[0].measure.statistic, kind)), None)


def fill(zero_division: Any) -> float:
    return 0.0 if zero_division == "warn" else float(zero_division)


def confusion(counts: ConfusionCounts, labels: Sequence[Label] | None) -> Confusion:
    shown = list(labels or counts.classes)
    return Confusion("Confusion matrix", shown, counts.confusion(shown))


def class_table(
    counts: ConfusionCounts | Indicators, labels: Sequence[Label] | None, zero_division: float
) -> Table:
    tally = counts.tally(None)
    if labels:
        tally = picked(tally, chosen_classes(labels, counts.classes, isinstance(counts, Indicators)))
    false_alarms = tally.predicted - tally.hits
    totals = {
        "support": tally.actual,
        "tp": tally.hits,
        "fp": false_alarms,
        "fn": tally.actual - tally.hits,
        "tn": negatives(tally) - false_alarms,
    }
    kind = np.float64 if counts.is_weighted else np.int64
    columns = {
        "class": list(labels or counts.classes),
        **{rate.name: shares(rate, tally, zero_division) for rate in (PRECISION, RECALL, F1, FALL_OUT)},
        **{name: np.maximum(total, 0).astype(kind) for name, total in totals.items()},
    }
    return Table("Per class", columns, bars="f1")


def _curves(problems: Problems, labels: Sequence[Label] | None) -> dict[str, Detail]:
    if problems.is_binary() and problems.has_positive():
        columns = [problems.positive_column()]
    else:
        columns = indices_of(labels or problems.classes, problems.classes, required=True)
    sizes = {column: problems.ranking(column).positive_mass() for column in columns}
    columns, note = [column for column in columns if sizes[column]], ""
    if len(columns) > _MOST_CURVES:
        note = f"The {_MOST_CURVES} largest of {len(columns):,} classes."
        columns = sorted(sorted(columns, key=sizes.__getitem__, reverse=True)[:_MOST_CURVES])
    named = [(problems.ranking(column), str(problems.classes[column])) for column in columns]
    roc = [curve for ranking, name in named if not np.isnan((curve := ranking.roc_curve(name)).x[-1])]
    pr = [ranking.pr_curve(name, drop_intermediate=True) for ranking, name in named]
    curves = {
        "roc_curve": Curves(
            "ROC curve",
            "False positive rate",
            "True positive rate",
            roc,
            unit_square=True,
            diagonal=True,
            note=note,
        ),
        "pr_curve": Curves("Precision-recall curve", "Recall", "Precision", pr, unit_square=True, note=note),
    }
    return {name: each for name, each in curves.items() if each.curves}
