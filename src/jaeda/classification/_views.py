"""The details of a result as functions of their own. They take what the metric functions take."""

from typing import Any, Literal

import numpy as np

from jaeda.classification._classes import indices_of
from jaeda.classification._counts import ConfusionCounts
from jaeda.classification._decisions import counted
from jaeda.classification._details import MOST_CONFUSED_CLASSES, class_table, confusion, fill
from jaeda.classification._indicators import Indicators
from jaeda.classification._options import Labels, PosLabel, Threshold, ZeroDivision
from jaeda.classification._ranking import Ranking
from jaeda.classification._scores import problems_of
from jaeda.classification._task import TASK
from jaeda.core.details import Confusion, Curve, Table
from jaeda.core.errors import InputError, nearest, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.core.rows import Rows, concatenate

__all__ = ["confusion_matrix", "per_class", "pr_curve", "roc_curve"]

_SUMMED_AXES = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    truth: Any,
    pred: Any = None,
    *,
    labels: Labels = None,
    normalize: Literal["true", "pred", "all"] | None = None,
    pos_label: PosLabel = 1,
    threshold: Threshold = None,
    **data: Any,
) -> Confusion:
    """`counts[i, j]` had the true label i and the predicted label j.

    `normalize` divides by the total of each true label, of each predicted label, or of all. `data` is
    `sample_weight`, `classes`, or how to read a file.
    """
    if normalize is not None and normalize not in _SUMMED_AXES:
        raise InputError(f"normalize must be true, pred or all, not {quoted(normalize)}.")
    counts, options = _counted(truth, pred, data, labels=labels, pos_label=pos_label, threshold=threshold)
    if not isinstance(counts, ConfusionCounts):
        raise InputError(
            "Multilabel data has no single confusion matrix. per_class has each label's four counts."
        )
    if len(options["labels"] or counts.classes) > 4 * MOST_CONFUSED_CLASSES:
        raise InputError(
            f"A confusion matrix has up to {4 * MOST_CONFUSED_CLASSES:,} classes. Pick some with labels."
        )
    if options["labels"] and max(indices_of(options["labels"], counts.classes, required=False)) < 0:
        raise InputError("None of labels occurs in this data.")
    matrix = confusion(counts, options["labels"])
    if normalize is None:
        return matrix
    totals = matrix.counts.sum(axis=_SUMMED_AXES[normalize], keepdims=True)
    return Confusion(matrix.title, matrix.labels, matrix.counts / np.where(totals > 0, totals, 1))


def per_class(
    truth: Any,
    pred: Any = None,
    *,
    labels: Labels = None,
    pos_label: PosLabel = 1,
    zero_division: ZeroDivision = "warn",
    threshold: Threshold = None,
    **data: Any,
) -> Table:
    """A row a class, with the columns class, precision, recall, f1, fall_out, support, tp, fp, fn and tn."""
    counts, options = _counted(
        truth,
        pred,
        data,
        labels=labels,
        pos_label=pos_label,
        zero_division=zero_division,
        threshold=threshold,
    )
    return class_table(counts, options["labels"], fill(options["zero_division"]))


def roc_curve(
    truth: Any, pred: Any = None, *, pos_label: PosLabel = 1, drop_intermediate: bool = True, **data: Any
) -> Curve:
    """The false positive rate `x` and true positive rate `y` at each of `thresholds`, from infinity down.

    With a score column for each class, it is the curve of `pos_label` against the rest.
    `drop_intermediate` leaves out points that lie evenly between their neighbours.
    """
    ranking, name = _ranking(truth, pred, pos_label, data)
    return _warned(ranking.roc_curve(name, drop_intermediate))


def pr_curve(
    truth: Any, pred: Any = None, *, pos_label: PosLabel = 1, drop_intermediate: bool = False, **data: Any
) -> Curve:
    """The recall `x` and precision `y` at each of `thresholds`, from the lowest score up to infinity.

    With a score column for each class, it is the curve of `pos_label` against the rest.
    `drop_intermediate` leaves out points inside a run of equal recall.
    """
    ranking, name = _ranking(truth, pred, pos_label, data)
    return _warned(ranking.pr_curve(name, drop_intermediate))


def _rows(
    name: str, truth: Any, pred: Any, data: dict[str, Any], options: dict[str, Any]
) -> tuple[Rows, Any]:
    """The rows of this metric, and its options once checked."""
    for unknown in data.keys() - TASK.keywords.keys():
        raise InputError(
            f"There is no option {quoted(unknown)}. {nearest(unknown, [*options, *TASK.keywords])}"
        )
    metric = TASK.definitions[name].configured(options)
    parts = [
        metric.measure.statistic.extract(batch) for batch in TASK.batches(Inputs(truth, pred, data, [metric]))
    ]
    if not parts:
        raise TASK.empty()
    return concatenate(parts), metric.options


def _counted(
    truth: Any, pred: Any, data: dict[str, Any], **given: Any
) -> tuple[ConfusionCounts | Indicators, Any]:
    rows, options = _rows("f1", truth, pred, data, given)
    return counted(rows, options["pos_label"], options["labels"]), options


def _ranking(truth: Any, pred: Any, pos_label: Any, data: dict[str, Any]) -> tuple[Ranking, str]:
    rows, options = _rows("roc_auc", truth, pred, data, {"pos_label": pos_label})
    problems = problems_of(rows, None, options["pos_label"], None)
    column = problems.positive_column()
    return problems.ranking(column), str(problems.classes[column])


def _warned(curve: Curve) -> Curve:
    if np.isnan(curve.x).any() or np.isnan(curve.y).any():
        warn("The curve has NaN rates, since the truth lacks positive or negative examples.")
    return curve
