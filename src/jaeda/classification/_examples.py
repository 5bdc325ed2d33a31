"""A batch of examples: the forms that truth and prediction may take, and their checks."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaeda.classification._classes import CLASSES, NAME_THEM, Finder, column_classes, require_sorted
from jaeda.classification._codes import coded, extent
from jaeda.core.arrays import (
    Place,
    as_array,
    as_labels,
    as_numbers,
    as_sample_weight,
    at_index,
    library_of,
    require_finite,
    require_same_length,
)
from jaeda.core.errors import InputError, collecting_warnings, listing, quoted, warn
from jaeda.core.inputs import Batch
from jaeda.core.rows import Array, Coded, Label, Rows
from jaeda.core.spec import parse_word
from jaeda.io.examples import Values

SLACK = 1e-4
"""How far rounding may carry a probability outside 0 to 1."""

_SUM_SLACK = 0.02
"""Room for probabilities that were saved with two or three decimals."""

_WIDEST_UNSETTLED = 64


@dataclass(kw_only=True, slots=True)
class Examples(Batch):
    truth: Any
    """Whole numbers, booleans or `Coded` text; or a boolean matrix if the examples are multilabel."""

    pred: Any
    """Labels in the same forms, a score for each example, or a matrix of them. All are finite."""

    classes: list[Label] | None = None
    """What the columns of the matrices are for, if they have names."""

    sample_weight: "Array | None" = None
    is_score: bool = False
    """True if the user said that the prediction is a score, even if it is all whole numbers."""

    tentative: bool = False
    """True for the usual set, whose metrics must give way later, not fail now, if they need probabilities."""

    place: Place = at_index
    _coded_truth: Coded | None = None
    _extent: tuple[float, float] | None = None

    @property
    def multilabel(self) -> bool:
        return not isinstance(self.truth, Coded) and self.truth.ndim == 2

    @property
    def width(self) -> int | None:
        """The number of columns, if the prediction is a matrix."""
        return None if isinstance(self.pred, Coded) or self.pred.ndim == 1 else int(self.pred.shape[1])

    def coded_truth(self) -> Coded:
        if self._coded_truth is None:
            self._coded_truth = coded(self.truth)
        return self._coded_truth

    def scores(self) -> Array:
        if isinstance(self.pred, Coded):
            raise InputError(
                f"This metric needs scores, but the prediction has the label "
                f"{quoted(self.pred.names[self.pred.codes[0]])} at {self.place(0)}."
            )
        if self.pred.dtype in (np.float32, np.float64):
            return self.pred  # type: ignore[no-any-return]
        return self.pred.astype(np.float32 if self.pred.dtype == np.float16 else np.float64)  # type: ignore[no-any-return]

    def extent(self) -> tuple[float, float]:
        if self._extent is None:
            self._extent = extent(self.pred)
        return self._extent

    def all_whole(self) -> bool:
        ends_are = all(float(end).is_integer() and abs(end) < 2**63 for end in self.extent())
        return ends_are and bool((self.pred == np.floor(self.pred)).all())

    def improbable(self) -> str | None:
        """Says which score is not a probability, if one is not."""
        low, high = self.extent()
        if low >= -SLACK and high <= 1 + SLACK:
            return None
        index = int(self.pred.argmin() if low < -SLACK else self.pred.argmax())
        where = self.place(index // (self.width or 1))
        return f"the score {self.pred.flat[index]:g} at {where} is not a probability"

    def reaching(self, threshold: float | None) -> Array:
        if threshold is None and (reason := self.improbable()):
            raise InputError(f"Give a threshold (0 for logits): {reason}, so 0.5 does not apply.")
        return np.asarray(self.pred >= (0.5 if threshold is None else threshold))

    def settled_classes(self, labels: Sequence[Label] | None) -> list[Label] | None:
        """The classes of the score columns, unless they can wait until all the true labels are known.

        Waiting takes state for each label and column, so a wide matrix goes by the labels of this batch.
        """
        if self.classes or (self.width or 0) <= _WIDEST_UNSETTLED:
            return self.classes
        require_sorted(labels, self.pred.shape[1])
        with collecting_warnings():  # A batch often lacks class 0.
            return column_classes(self.coded_truth().names, self.pred.shape[1], labels)

    def rows(self, columns: dict[str, Any], classes: Sequence[Label] | None = None) -> Rows:
        if self.sample_weight is not None:
            columns["sample_weight"] = self.sample_weight
        return Rows(self.size, columns, {} if classes is None else {CLASSES: classes})

    def digests(self) -> "Array | None":
        if isinstance(self.pred, Coded):
            return None
        bits = (self.pred.astype(np.float64) + 0.0).reshape(self.size, -1).view(np.uint64)
        odd = np.random.default_rng(0).integers(0, 2**63, bits.shape[1], np.uint64) * np.uint64(
            2
        ) + np.uint64(1)
        return np.asarray(((bits ^ (bits >> np.uint64(32))) * odd).sum(axis=1))


def warn_unless_distributions(scores: Array) -> None:
    if np.abs(scores.sum(axis=1) - 1).max() > _SUM_SLACK:
        warn("The score columns do not sum to 1 in every row. If they are logits, apply a softmax first.")


def checked(true: Values, predicted: Values, classes: Any, weights: Values | None) -> Examples:
    truth_names, pred_names, place = _column_names(true), _column_names(predicted), predicted.place
    truth, pred = _truth(true.values, true.place), _prediction(predicted.values, place)
    require_same_length(len(truth), len(pred))
    examples = Examples(size=len(truth), truth=truth, pred=pred, place=place)
    if not examples.size:
        return examples
    if (
        not isinstance(pred, Coded)
        and pred.dtype.kind == "f"
        and not all(map(math.isfinite, examples.extent()))
    ):
        require_finite(pred, "the prediction", place=place)
    if weights is not None:
        examples.sample_weight = as_sample_weight(weights.values, examples.size, place=weights.place)
    if examples.multilabel:
        _name_indicators(examples, _listed(classes), truth_names, pred_names)
    elif examples.width:
        _name_scores(examples, _listed(classes), pred_names, true.place)
    elif classes is not None:
        raise InputError("classes names the columns of a matrix of scores, but the prediction is one column.")
    return examples


def _column_names(side: Values) -> list[Any] | None:
    """None for a list column, and for the numbers that pandas and Polars give to columns without a name."""
    frame, names = side.values, list[Any](side.names)
    if hasattr(frame, "columns"):
        names = list(frame.column_names if library_of(frame) == "pyarrow" else frame.columns)
    numbers = range(len(names))
    unnamed = (list(numbers), [f"column_{n}" for n in numbers], [f"column_{n + 1}" for n in numbers])
    return None if len(names) < 2 or names in unnamed else names


def _side(value: Any, name: str) -> Any:
    """An array, with a single column made a vector; or text that `as_labels` codes faster as it is."""
    if isinstance(value, Coded) or str(getattr(value, "dtype", "")).startswith(
        ("String", "Categorical", "Enum")
    ):
        return value
    array = as_array(value, name)
    if array.ndim > 2 or (array.ndim == 2 and len(array) and not array.shape[1]):
        raise InputError(
            f"The shape of {name} is {array.shape}. It must have a value or a row for each example."
        )
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _truth(value: Any, place: Place) -> Any:
    value = value if type(value) is np.ndarray and value.ndim == 1 else _side(value, "the truth")
    if getattr(value, "ndim", 1) == 2:
        matrix = as_numbers(value, "the truth", place=place)
        if matrix.dtype != bool and (odd := (matrix != 0) & (matrix != 1)).any():
            row, column = np.argwhere(odd)[0]
            raise InputError(
                f"A truth of several columns must be multilabel indicators, 0 or 1, but it has "
                f"{quoted(matrix[row, column])} at {place(row)}. Are truth and prediction swapped?"
            )
        return matrix.astype(bool, copy=False)
    labels = as_labels(value, "the truth", place=place)
    if not isinstance(labels, Coded) and labels.dtype.kind == "f":
        index = int(np.argmax((labels != np.floor(labels)) | (np.abs(labels) >= 2.0**63)))
        raise InputError(
            f"The truth has {quoted(labels[index])} at {place(index)}, which is not a class label. "
            "Are truth and prediction swapped?"
        )
    return labels


def _prediction(value: Any, place: Place) -> Any:
    value = value if type(value) is np.ndarray and value.ndim == 1 else _side(value, "the prediction")
    if isinstance(value, np.ndarray) and (
        value.ndim == 2 or value.dtype.kind == "f" or _starts_as_score(value)
    ):
        return as_numbers(value, "the prediction", check=False, place=place)
    return as_labels(value, "the prediction", place=place)


def _starts_as_score(values: Array) -> bool:
    if values.dtype != object or not len(values):
        return False
    return hasattr(values[0], "__float__") and not isinstance(values[0], int | str | np.integer | np.bool_)


def _listed(classes: Any) -> list[Any] | None:
    if classes is None:
        return None
    if isinstance(classes, str):
        parsed = parse_word(classes)
        classes = parsed if isinstance(parsed, list) else [name.strip() for name in classes.split(",")]
    return list(as_labels(list(classes) if isinstance(classes, range) else classes, "classes").tolist())


def _require_one_each(names: Sequence[Any], width: int | None) -> None:
    if len(names) != width or len(set(names)) != width:
        raise InputError(f"The {width} columns need a class each, all different, not {listing(names, 10)}.")


def _name_indicators(
    examples: Examples,
    classes: list[Any] | None,
    truth_names: Sequence[Any] | None,
    pred_names: Sequence[Any] | None,
) -> None:
    width = examples.truth.shape[1]
    if examples.width != width:
        raise InputError(
            f"The truth is multilabel, with {width} columns, but the prediction has {examples.width or 1}. "
            "If each example has one class, give the truth as labels."
        )
    if truth_names and pred_names and list(truth_names) != list(pred_names):
        if set(truth_names) == set(pred_names):
            examples.pred = examples.pred[:, [list(pred_names).index(name) for name in truth_names]]
        elif moved := [a for a, b in zip(truth_names, pred_names, strict=True) if a != b and a in pred_names]:
            raise InputError(f"The column {quoted(moved[0])} has another position in the prediction.")
    examples.classes = classes or _listed(truth_names) or list(range(width))
    _require_one_each(examples.classes, width)


def _name_scores(
    examples: Examples, classes: list[Any] | None, names: Sequence[Any] | None, place: Place
) -> None:
    given = classes or _listed(names)
    if given is None:
        return
    truth = examples.coded_truth()
    if isinstance(truth.names[0], str):
        given = [str(name) for name in given]
        given = given if classes else _without_prefix(given, truth.names[0])
    else:
        numbers: list[Any] = [_as_number(name) for name in given]
        if None in numbers and classes:
            raise InputError(f"The true labels are numbers, but classes has {listing(given)}.")
        if None in numbers:  # Such as prob_0, prob_1: they go by position, as unnamed columns do.
            suffixes = [int(found[0]) for name in given if (found := re.search(r"[0-9]{1,18}$", name))]
            if suffixes != sorted(suffixes):
                raise InputError(f"The score columns {listing(given)} are not in order. {NAME_THEM}")
            if len(suffixes) < len(given):
                warn(f"The score columns {listing(given)} are taken in the order of the labels. {NAME_THEM}")
            return
        given = numbers
    _require_one_each(given, examples.width)
    find = Finder(given)
    for code, label in enumerate(truth.names):
        if (column := find(label)) is None:
            raise InputError(
                f"The true label {quoted(label)} at {place(int(np.argmax(truth.codes == code)))} has no "
                f"score column: they are for {listing(given, 10)}. {NAME_THEM}"
            )
        given[column] = label
    examples.classes = given


def _without_prefix(names: list[Any], label: str) -> list[Any]:
    """Columns such as prob_cat and prob_dog are named after cat and dog."""
    if Finder(names)(label) is None:
        for mark in re.finditer(r"[_. :-]", names[0]):
            prefix = names[0][: mark.end()]
            rests = [name.removeprefix(prefix) for name in names]
            if all(name.startswith(prefix) for name in names) and Finder(rests)(label) is not None:
                return rests
    return names


def _as_number(name: Any) -> int | None:
    value = parse_word(name.strip().lower()) if isinstance(name, str) else name
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int) else None
