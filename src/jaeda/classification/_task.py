"""The classification task."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from jaeda.classification._codes import coded
from jaeda.classification._details import details
from jaeda.classification._examples import Examples, checked
from jaeda.core.errors import quoted, warn
from jaeda.core.inputs import Inputs, Keyword
from jaeda.core.metric import ConfiguredMetric
from jaeda.core.rows import Array, Coded
from jaeda.core.task import DefaultMetrics, Task
from jaeda.io.examples import read_examples
from jaeda.io.roles import PRED_NAMES, SAMPLE_WEIGHT, SCORE_COLUMNS, TABLE_KEYWORDS, TRUTH_NAMES, Role, Roles

_ROLES = Roles(
    truth=Role("label", (*TRUTH_NAMES, "class", "true_label")),
    pred=Role("label", (*PRED_NAMES, "predicted_label", "pred_label")),
    score=Role(
        "number", ("score", "scores", "y_score", "probability", "probabilities", "prob", "proba", "확률")
    ),
    extra_columns={"sample_weight": Role("number")},
)
_SCORED_ROLES = replace(_ROLES, needs_scores=True)
_OF_SCORES = frozenset({"roc_auc", "average_precision", "log_loss", "brier"})
_PROBABILITY_OF = re.compile(r"^\.?(p|pred|prob|proba|probability)[_. ]", re.IGNORECASE)
_CLASSES = Keyword(
    "classes",
    "The class of each column of scores or indicators, separated by commas, if the columns are not named so.",
    "text",
)
_BOOLEANS = ("false", "true")
_PLAIN_LABELS = frozenset(map(np.dtype, (np.int64, np.int32, np.uint8, bool)))


def _intake(inputs: Inputs) -> Iterable[Examples]:
    truth, pred = inputs.truth, inputs.pred
    if (
        type(truth) is type(pred) is np.ndarray
        and truth.ndim == pred.ndim == 1
        and len(truth) == len(pred)
        and truth.dtype in _PLAIN_LABELS
        and pred.dtype in _PLAIN_LABELS
        and not (inputs.keywords or inputs.columns)
    ):  # There is nothing more to check, and a call on a few labels should take microseconds.
        return (Examples(size=len(truth), truth=truth, pred=pred, tentative=inputs.uses_defaults),)
    return _read(inputs)


def _read(inputs: Inputs) -> Iterator[Examples]:
    scored = not inputs.uses_defaults and any(
        metric.definition.name in _OF_SCORES for metric in inputs.metrics
    )
    roles = _SCORED_ROLES if scored else _ROLES
    for truth, pred, extra_columns, are_scores, ids, columns, reading, _ in read_examples(inputs, roles):
        assert pred is not None
        weights = extra_columns.get("sample_weight")
        examples = checked(truth, pred, inputs.keywords.get("classes"), weights)
        examples.is_score, examples.ids, examples.columns = are_scores, ids, columns
        examples.tentative, examples.reading = inputs.uses_defaults, reading
        if examples.size and pred.names and not examples.width:
            if are_scores:
                _warn_if_named_after_other_class(examples, pred.names[0], inputs.metrics)
            elif truth.names:
                _spell_alike(examples)
        yield examples


def _warn_if_named_after_other_class(
    examples: Examples, column: str, metrics: Iterable[ConfiguredMetric]
) -> None:
    labels = set(map(str, examples.coded_truth().names))
    if (named := column if column in labels else _PROBABILITY_OF.sub("", column)) in labels:
        for positive in {metric.options.get("pos_label", named) for metric in metrics}:
            if str(positive) != named and str(positive) in labels:
                warn(f"The column {quoted(column)} is read as the score of pos_label={quoted(positive)}.")


def _spell_alike(examples: Examples) -> None:
    """A table's column of 1, 2 and "other" is text, while its neighbour with only 1 and 2 is numbers.

    The same goes for true, false and "unsure".
    """
    sides = {"truth": examples.truth, "pred": examples.pred}
    text = [side for side in sides.values() if isinstance(side, Coded)]
    if len(text) != 1:
        return
    if any(not isinstance(side, Coded) and side.dtype == bool for side in sides.values()):
        names = [name.lower() if name.lower() in _BOOLEANS else name for name in text[0].names]
        if len(set(names)) == len(names) and not set(names).isdisjoint(_BOOLEANS):
            for name, side in sides.items():
                spelled = Coded(side.codes, names) if side is text[0] else _as_words(side)
                setattr(examples, name, spelled)
        return
    if not any(name.removeprefix("-").isdecimal() for name in text[0].names):
        return
    for name, side in sides.items():
        if not isinstance(side, Coded) and side.dtype.kind in "iu":
            numbers = coded(side)
            setattr(examples, name, Coded(numbers.codes, [str(number) for number in numbers.names]))


def _as_words(booleans: Array) -> Coded:
    found = coded(booleans)
    return Coded(found.codes, [_BOOLEANS[int(value)] for value in found.names])


def _default_metrics(batch: Examples) -> DefaultMetrics:
    """A tuple that ends in another metric of the set drops out if it does not suit the data."""
    rates = [(name, f"{name}(average=macro)") for name in ("precision", "recall", "f1")]
    if batch.multilabel:
        of_labels = ["accuracy", "f1(average=micro)", *(macro for _, macro in rates), "f1(average=samples)"]
        if batch.pred.dtype.kind != "f":
            return of_labels
        return [*((spec, "roc_auc") for spec in of_labels), "roc_auc", "average_precision"]
    if batch.width:
        optional = [(spec, "accuracy") for spec in ("average_precision", "log_loss", "brier")]
        return ["accuracy", *rates, ("roc_auc", "roc_auc(multi_class=ovr)"), *optional]
    if not batch.is_score and _are_surely_labels(batch):
        return ["accuracy", "balanced_accuracy", *rates, "mcc"]
    at_threshold = [(name, "roc_auc") for name in ("accuracy", "precision", "recall", "f1")]
    return [*at_threshold, "roc_auc", "average_precision", ("log_loss", "roc_auc"), ("brier", "roc_auc")]


def _are_surely_labels(batch: Examples) -> bool:
    if isinstance(batch.pred, Coded) or batch.pred.dtype.kind != "f":
        return True
    whole = not isinstance(batch.truth, Coded) and batch.all_whole()
    return whole and (bool(batch.improbable()) or len(batch.coded_truth().names) > 2)


TASK = Task(
    "classification",
    summary="Labels or scores of a binary, multiclass or multilabel classifier.",
    unit="example",
    files="One table with the truth and the predictions, or two tables or .npy files.",
    intake=_intake,
    default_metrics=_default_metrics,
    keywords=(*TABLE_KEYWORDS, SCORE_COLUMNS, _CLASSES, SAMPLE_WEIGHT),
    details=details,
    streams=True,
)
