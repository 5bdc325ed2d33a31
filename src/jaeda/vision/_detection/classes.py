"""Finds the prediction's classes among the truth's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaeda.core.errors import InputError, listing, quoted, sentence_case, warn
from jaeda.core.rows import Array
from jaeda.vision._detection.objects import ClassKey, Objects

ClassNames = Mapping[ClassKey, str]
"""Each reader puts the names in NFC."""


class PairedClasses(NamedTuple):
    names: list[ClassKey]
    """What the classes are called: the truth's, and then those that only the prediction has."""

    recoding: Array
    """Where each of the prediction's is among them."""

    codes: Mapping[ClassKey, int]
    """Where each id or name is among them."""

    translation: ClassNames | None
    """From the prediction's numbers to the truth's names, if they are not the truth's ids."""

    def code_of(self, key: ClassKey) -> int:
        """Of a class as the prediction would number it, or -1."""
        return self.codes.get(key if self.translation is None else self.translation.get(key, ""), -1)


def with_offset(pred: Objects, offset: int) -> Objects:
    if not offset:
        return pred
    if _has_text(pred.classes):
        raise InputError(
            f"label_offset is for numbered classes, but {pred.source} has {quoted(pred.classes[0])}."
        )
    names = pred.class_names.items()
    return replace(
        pred,
        classes=[int(key) + offset for key in pred.classes],
        class_names={int(key) + offset * (not pred.in_folder): name for key, name in names},
    )


def pair_classes(truth: Objects, pred: Objects, given: ClassNames | None) -> PairedClasses:
    """`given` names the prediction's numbers, and also the truth's if it has no names of its own."""
    keys, wanted, translation = truth.classes, pred.classes, None
    names = dict(truth.class_names)
    if (names or _has_text(keys)) and _has_own_numbers(pred, truth, given):
        translation = pred.class_names if given is None else given
        wanted = _named(pred, translation, truth)
    elif not names and not _has_text(keys) and (given or (keys and _is_named(pred, keys))):
        _named(truth, given or {}, pred)
        names = dict(given or {})
    else:
        _check_same_classes(names, pred, truth)
    named: dict[ClassKey, int] = {names[key]: code for code, key in enumerate(keys) if key in names}
    codes: dict[ClassKey, int] = {str(key): code for code, key in enumerate(keys)}
    codes |= {key: code for code, key in enumerate(keys)}
    codes = named | codes if translation is None else codes | named
    strays = list(dict.fromkeys(key for key in wanted if key not in codes and str(key) not in codes))
    declared = {*names, *names.values()} if strays else set()
    if not truth.in_entries and (unknown := [key for key in strays if key not in declared]):
        warn(
            f"{sentence_case(pred.source)} has classes that {truth.source} does not: {listing(unknown)}. "
            "Their detections do not count in a mean of classes. "
            f"The truth's classes are {listing(keys) or 'none'}."
        )
    codes |= {key: code for code, key in enumerate(strays, len(keys))}
    recoding = np.array([codes[key if key in codes else str(key)] for key in wanted], np.int32)
    return PairedClasses(_shown([*keys, *strays], names), recoding, codes, translation)


def _has_text(classes: Sequence[ClassKey]) -> bool:
    return any(isinstance(key, str) for key in classes)


def _is_named(side: Objects, numbers: Sequence[ClassKey]) -> bool:
    """True if its classes are text, and not just these numbers written as text."""
    return _has_text(side.classes) and set(map(str, numbers)).isdisjoint(side.classes)


def _has_own_numbers(pred: Objects, truth: Objects, given: ClassNames | None) -> bool:
    """True if the prediction's classes are numbers, but not the truth's ids."""
    if not pred.classes or _has_text(pred.classes):
        return False
    if given is not None or _is_named(truth, pred.classes):
        return True
    return pred.family == "yolo" and truth.family == "coco"


def _named(side: Objects, names: ClassNames, other: Objects) -> list[ClassKey]:
    if not names:
        raise InputError(
            f"The classes of {side.source} are numbers, such as {quoted(side.classes[0])}, but those of "
            f"{other.source} have names. Give class_names (--class-names)."
        )
    if missing := [number for number in side.classes if number not in names]:
        hint = " If they count from 1, give --label-offset -1." * (
            missing == [len(names)] and side.scores is not None
        )
        raise InputError(f"class_names has no name for the class {listing(missing)} of {side.source}.{hint}")
    return [names[number] for number in side.classes]


def _check_same_classes(names: ClassNames, pred: Objects, truth: Objects) -> None:
    known = set(names.values())
    for key, name in pred.class_names.items():
        if name in known and names.get(key) != name:
            true_key = next(other for other in names if names[other] == name)
            raise InputError(
                f"The class {quoted(name)} has the id {quoted(true_key)} in {truth.source}, "
                f"but {quoted(key)} in {pred.source}."
            )


def _shown(keys: Sequence[ClassKey], names: ClassNames) -> list[ClassKey]:
    """Names where there are any. One that two classes share is followed by the id."""
    if not names and (not _has_text(keys) or all(isinstance(key, str) for key in keys)):
        return list(keys)
    shown = [names.get(key, str(key)) for key in keys]
    uses = Counter([*names.values(), *(str(key) for key in keys if key not in names)])
    return [
        name if uses[name] == 1 or name == key else f"{name} ({key})"
        for key, name in zip(keys, shown, strict=True)
    ]
