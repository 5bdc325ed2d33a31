"""Which class each column of scores or indicators is for, from `classes` or from the columns' names."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaeda.classification._batch import Predictions
from jaeda.classification._classes import NAME_THEM, Finder
from jaeda.core.arrays import Place, as_labels, library_of
from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.rows import Label
from jaeda.core.spec import parse_word
from jaeda.io.examples import Values


def column_names(side: Values) -> list[Label] | None:
    """None for a list column, and for the numbers that pandas and Polars give to columns without a name."""
    frame, names = side.values, list[Any](side.names)
    if hasattr(frame, "columns"):
        names = list(frame.column_names if library_of(frame) == "pyarrow" else frame.columns)
    if len(names) < 2:
        return None
    numbers = range(len(names))
    unnamed = (list(numbers), [f"column_{n}" for n in numbers], [f"column_{n + 1}" for n in numbers])
    return None if names in unnamed else names


def listed(classes: object) -> list[Label] | None:
    if classes is None:
        return None
    if isinstance(classes, str):
        parsed = parse_word(classes)
        classes = parsed if isinstance(parsed, list) else [name.strip() for name in classes.split(",")]
    return list(as_labels(list(classes) if isinstance(classes, range) else classes, "classes").tolist())


def _require_one_each(names: Sequence[Label], width: int | None) -> None:
    if len(names) != width or len(set(names)) != width:
        raise InputError(f"The {width} columns need a class each, all different, not {listing(names, 10)}.")


def name_indicators(
    batch: Predictions,
    classes: list[Label] | None,
    truth_names: Sequence[Label] | None,
    pred_names: Sequence[Label] | None,
) -> None:
    width = batch.truth.shape[1]
    if batch.width != width:
        raise InputError(
            f"The truth is multilabel, with {width} columns, but the prediction has {batch.width or 1}. "
            "If each example has one class, give the truth as labels."
        )
    if truth_names and pred_names and list(truth_names) != list(pred_names):
        position = {name: column for column, name in enumerate(pred_names)}
        if set(truth_names) == position.keys():
            batch.pred = batch.pred[:, [position[name] for name in truth_names]]
        elif moved := [a for a, b in zip(truth_names, pred_names, strict=True) if a != b and a in position]:
            raise InputError(f"The column {quoted(moved[0])} has another position in the prediction.")
    batch.classes = classes or listed(truth_names) or list(range(width))
    _require_one_each(batch.classes, width)


def name_scores(
    batch: Predictions, classes: list[Label] | None, names: Sequence[Label] | None, place: Place
) -> None:
    given = classes or listed(names)
    if given is None:
        return
    truth = batch.coded_truth()
    if isinstance(truth.names[0], str):
        words = [str(name) for name in given]
        given = [*(words if classes else _without_prefix(words, truth.names[0]))]
    else:
        numbers: list[Any] = [_as_number(name) for name in given]
        if None in numbers and classes:
            raise InputError(f"The true labels are numbers, but classes has {listing(given)}.")
        if None in numbers:  # Such as prob_0, prob_1: they go by position, as unnamed columns do.
            suffixes = [int(found[0]) for name in given if (found := re.search(r"[0-9]{1,18}$", str(name)))]
            if suffixes != sorted(suffixes):
                raise InputError(f"The score columns {listing(given)} are not in order. {NAME_THEM}")
            if len(suffixes) < len(given):
                warn(f"The score columns {listing(given)} are taken in the order of the labels. {NAME_THEM}")
            return
        given = numbers
    _require_one_each(given, batch.width)
    find = Finder(given)
    for code, label in enumerate(truth.names):
        if (column := find(label)) is None:
            raise InputError(
                f"The true label {quoted(label)} at {place(int(np.argmax(truth.codes == code)))} has no "
                f"score column: they are for {listing(given, 10)}. {NAME_THEM}"
            )
        given[column] = label
    batch.classes = given


def _without_prefix(names: list[str], label: str) -> list[str]:
    """Columns such as prob_cat and prob_dog are named after cat and dog."""
    if Finder(names)(label) is None:
        for mark in re.finditer(r"[_. :-]", names[0]):
            prefix = names[0][: mark.end()]
            rests = [name.removeprefix(prefix) for name in names]
            if all(name.startswith(prefix) for name in names) and Finder(rests)(label) is not None:
                return rests
    return names


def _as_number(name: Label) -> int | None:
    value = parse_word(name.strip().lower()) if isinstance(name, str) else name
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int) else None
