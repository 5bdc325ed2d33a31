"""Finds the prediction's images and classes among the truth's."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaeda.core.arrays import require_same_length
from jaeda.core.errors import InputError, listing, quoted, sentence_case, warn
from jaeda.core.rows import Array
from jaeda.vision._detection.objects import Objects
from jaeda.vision._words import composed

_FOLDERS = ("voc", "yolo")


def of_one_kind(values: Sequence[Any]) -> Sequence[Any]:
    kinds = set(map(type, values))
    return list(map(str, values)) if str in kinds and len(kinds) > 1 else values


def pair_images(truth: Objects, pred: Objects, all_listed: bool) -> tuple[Sequence[Any], Array]:
    """The images' ids, and where each of the prediction's images is among them."""
    ids = truth.images
    alike = truth.format == pred.format == "list" and (not truth.has_ids or ids == pred.images)
    if alike or not pred.has_ids:
        require_same_length(len(ids), len(pred.images))
        return ids, np.arange(len(ids), dtype=np.int32)
    if not truth.has_ids:
        raise InputError(
            f"{sentence_case(pred.source)} names its images, so each of the truth's needs an image_id."
        )
    for side in (truth, pred):
        if side.format == "list" and len(set(side.images)) < len(side.images):
            repeated = Counter(side.images).most_common(1)[0][0]
            raise InputError(f"{sentence_case(side.source)} has the image_id {quoted(repeated)} twice.")
    images = _find_images(truth, pred)
    unknown = np.flatnonzero(images < 0)
    if pred.stems is not None:  # It has a list of images, and may have found nothing on some.
        unknown = unknown[np.isin(unknown, pred.owners)]
        _check_same_files(truth, pred, images)
    if not len(unknown):
        return ids, images
    strays = [pred.images[index] for index in unknown.tolist()]
    if truth.format != "yolo" or all_listed or len(unknown) == len(images):
        raise InputError(
            f"{sentence_case(pred.source)} has detections on an image that {truth.source} does not have: "
            f"{listing(strays, 3)}. The truth's images are {listing(ids, 2) or 'none'}."
        )
    warn(f"Some images have predictions but no label file, so no objects: {listing(strays, 3)}.")
    images[unknown] = len(ids) + np.arange(len(strays))
    return [*ids, *map(str, strays)], images


def _texts(keys: Sequence[Any]) -> list[str | None]:
    return [None if key is None else composed(str(key)) for key in keys]


def _namings(truth: Objects, pred: Objects) -> Iterator[tuple[Sequence[Any], Sequence[Any]]]:
    """The ways in which both sides may name their images, the likeliest first."""
    if truth.stems and pred.format in _FOLDERS:
        yield _texts(truth.stems()), pred.images
    if pred.stems and truth.format in _FOLDERS:
        stems = _texts(pred.stems())
        yield truth.images, [*stems, *pred.images[len(stems) :]]
    yield truth.images, pred.images
    yield _texts(truth.images), _texts(pred.images)
    if truth.stems and all(isinstance(key, str) for key in pred.images):
        yield _texts(truth.stems()), _texts(pred.images)
    if truth.format in _FOLDERS and pred.format == "coco":  # Ultralytics writes the stem 000042 as 42.
        yield [int(key) if key.isdecimal() else key for key in truth.images], pred.images


def _find_images(truth: Objects, pred: Objects) -> Array:
    """By the first naming that finds them all, or else by the one that finds the most."""
    outcomes = []
    for keys, wanted in _namings(truth, pred):
        index = dict(zip(keys, range(len(keys)), strict=True))
        if len(index) < len(keys):  # A stem that two images share names neither.
            index |= {key: -1 for key, count in Counter(keys).items() if count > 1}
        index.pop(None, None)
        outcomes.append(np.array([index.get(key, -1) for key in wanted], np.int32))
        if outcomes[-1].min(initial=0) >= 0:
            break
    return max(outcomes, key=lambda images: int(np.count_nonzero(images >= 0)))


def _check_same_files(truth: Objects, pred: Objects, images: Array) -> None:
    """Two exports of one data set may each number the images in their own way."""
    if truth.stems is None or pred.stems is None:
        return
    stems = truth.stems()
    known = set(stems) - {None}
    for key, stem, image in zip(pred.images, pred.stems(), images.tolist(), strict=False):
        if image >= 0 and stem in known and stems[image] != stem:
            raise InputError(
                f"The image id {quoted(key)} is {quoted(stems[image])} in {truth.source}, "
                f"but {quoted(stem)} in {pred.source}."
            )


def pair_classes(truth: Objects, pred: Objects, given: Mapping[Any, str] | None) -> tuple[list[Any], Array]:
    """What the classes are called, and where each of the prediction's is among them.

    `given` names the prediction's numbers, and also the truth's if it has no names of its own.
    """
    keys, wanted = truth.classes, pred.classes
    names = {key: composed(name) for key, name in truth.class_names.items()}
    by_name = bool(names or _has_text(keys)) and _has_own_numbers(pred, truth, given)
    if by_name:
        wanted = _named(pred, pred.class_names if given is None else given, truth)
    elif not names and not _has_text(keys) and (given or (keys and _is_named(pred, keys))):
        _named(truth, given or {}, pred)
        names = dict(given or {})
    else:
        _check_same_classes(names, pred, truth)
    named = {names[key]: code for code, key in enumerate(keys) if key in names}
    index: dict[Any, int] = {str(key): code for code, key in enumerate(keys)}
    index |= {key: code for code, key in enumerate(keys)}
    index = index | named if by_name else named | index
    strays = list(dict.fromkeys(key for key in wanted if key not in index and str(key) not in index))
    declared = {*names, *names.values()}
    if truth.format in ("coco", *_FOLDERS) and (unknown := [key for key in strays if key not in declared]):
        warn(
            f"{sentence_case(pred.source)} has classes that {truth.source} does not: {listing(unknown)}. "
            f"Their detections do not count. The truth's classes are {listing(keys) or 'none'}."
        )
    index |= {key: code for code, key in enumerate(strays, len(keys))}
    recoding = np.array([index[key if key in index else str(key)] for key in wanted], np.int32)
    return _shown([*keys, *strays], names), recoding


def _has_text(classes: Sequence[Any]) -> bool:
    return any(isinstance(key, str) for key in classes)


def _is_named(side: Objects, numbers: Sequence[Any]) -> bool:
    """True if its classes are text, and not just these numbers written as text."""
    return _has_text(side.classes) and set(map(str, numbers)).isdisjoint(side.classes)


def _has_own_numbers(pred: Objects, truth: Objects, given: Mapping[Any, str] | None) -> bool:
    """True if the prediction's classes are numbers, but not the truth's ids."""
    if not pred.classes or _has_text(pred.classes):
        return False
    if given is not None or _is_named(truth, pred.classes):
        return True
    return pred.format == "yolo" and truth.format == "coco"


def _named(side: Objects, names: Mapping[Any, str], other: Objects) -> list[str]:
    if not names:
        raise InputError(
            f"The classes of {side.source} are numbers, such as {quoted(side.classes[0])}, but those of "
            f"{other.source} have names. Give class_names (--class-names)."
        )
    if missing := [number for number in side.classes if number not in names]:
        raise InputError(f"class_names has no name for the class {listing(missing)} of {side.source}.")
    return [composed(names[number]) for number in side.classes]


def _check_same_classes(names: Mapping[Any, str], pred: Objects, truth: Objects) -> None:
    known = set(names.values())
    for key, name in pred.class_names.items():
        if name in known and names.get(key) != name:
            true_key = next(other for other in names if names[other] == name)
            raise InputError(
                f"The class {quoted(name)} has the id {quoted(true_key)} in {truth.source}, "
                f"but {quoted(key)} in {pred.source}."
            )


def _shown(keys: Sequence[Any], names: Mapping[Any, str]) -> list[Any]:
    """Names where there are any. One that two classes share is followed by the id."""
    if not names and (not _has_text(keys) or all(isinstance(key, str) for key in keys)):
        return list(keys)
    shown = [names.get(key, str(key)) for key in keys]
    uses = Counter([*names.values(), *(str(key) for key in keys if key not in names)])
    return [
        name if uses[name] == 1 or name == key else f"{name} ({key})"
        for key, name in zip(keys, shown, strict=True)
    ]
