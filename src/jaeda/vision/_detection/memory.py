"""Reads a dict for each image: boxes, labels, and scores or flags."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from jaeda.core.arrays import Place, as_array, as_coded, as_labels, as_list, as_numbers, require_finite
from jaeda.core.errors import InputError, nearest, quoted, sentence_case
from jaeda.core.rows import Array, Coded
from jaeda.vision._detection.masks import encoded_masks
from jaeda.vision._detection.objects import CROWD, DIFFICULT, Masks, Objects, as_shapes, as_xywh, owners_of


def read_entries(data: Any, name: str, scored: bool, box_format: str, columns: Sequence[str]) -> Objects:
    """`data` is a sequence of dicts, or maps each image's id to its dict."""
    keyed = isinstance(data, Mapping)
    if keyed and "labels" in data:
        raise InputError(
            f"{sentence_case(name)} is one image's dict. Give a list with a dict for each image."
        )
    entries = _Entries(
        list(data.values()) if keyed else as_list(data, name), name, list(data) if keyed else None
    )
    labels = as_coded_labels(entries.joined("labels", _as_values), f"{name}'s labels", entries.spot)
    has_masks = any(entry.get("masks") is not None for entry in entries.each)
    boxes = entries.numbers("boxes", np.nan if has_masks else None, 4)
    shapes = entries.shapes()
    objects = Objects(
        source=name,
        format="dict" if keyed else "list",
        place=entries.place,
        images=entries.ids(),
        owners=entries.owners,
        classes=labels.names,
        labels=labels.codes,
        boxes=as_xywh(boxes, box_format, entries.place),
        boxless=has_masks and bool(np.isnan(boxes[:, 0]).any()),
        shapes=shapes,
        columns={column: entries.column(column) for column in columns},
    )
    if scored:
        objects.scores = entries.numbers("scores", None).astype(np.float64, copy=False)
    else:
        objects.flags = entries.flags("iscrowd") * np.uint8(CROWD) | entries.flags("difficult") * np.uint8(
            DIFFICULT
        )
        objects.areas = entries.numbers("area", np.nan).astype(np.float64, copy=False)
        if (negative := objects.areas < 0).any():
            raise InputError(f"{sentence_case(entries.place(int(negative.argmax())))}: the area is negative.")
    if has_masks:
        objects.masks = cache(partial(entries.masks, shapes))
    return objects


def as_coded_labels(values: Array, name: str, place: Place) -> Coded:
    labels = as_labels(values, name, place=place)
    if isinstance(labels, Coded):
        return labels
    if labels.dtype.kind == "f":
        index = int((labels % 1 != 0).argmax())
        raise InputError(
            f"{sentence_case(name)} has {quoted(labels[index])} at {place(index)}, which is not a class."
        )
    labels = labels.astype(np.int64, copy=False)
    if labels.min(initial=0) < 0 or labels.max(initial=0) > 1 << 16:
        coded = as_coded(labels)
        return Coded(coded.codes.astype(np.int32), coded.names)
    present = np.bincount(labels) > 0  # Much faster than sorting them.
    return Coded((np.cumsum(present, dtype=np.int32) - 1)[labels], np.flatnonzero(present).tolist())


def _as_values(value: Any, name: str) -> Array:
    values = as_array(value, name)
    return values.astype(object) if values.dtype.kind in "UST" else values


def _as_numbers(value: Any, name: str) -> Array:
    return as_numbers(value, name, check=False)


class _Entries:
    def __init__(self, each: Sequence[Any], name: str, keys: Sequence[Any] | None) -> None:
        self.each, self._name, self._keys = each, name, keys
        self._counts = [self._count(index) for index in range(len(each))]
        self.owners = owners_of(self._counts)

    def _image(self, index: int) -> str:
        return f"index {index}" if self._keys is None else f"id {quoted(self._keys[index])}"

    def _named(self, index: int, key: str) -> str:
        return f"{key} of {self._name} at {self._image(index)}"

    def spot(self, index: int) -> str:
        image = int(self.owners[index])
        return f"{self._image(image)}, object {index - np.searchsorted(self.owners, image)}"

    def place(self, index: int) -> str:
        return f"{self._name} at {self.spot(index)}"

    def _count(self, index: int) -> int:
        entry = self.each[index]
        if not isinstance(entry, Mapping):
            found = "a null" if entry is None else f"a value of type {type(entry).__name__}"
            hint = "" if entry is None else " For the IoU of bare boxes or masks, use box_iou or mask_iou."
            raise InputError(
                f"{sentence_case(self._name)} has {found} at {self._image(index)}, "
                f"not a dict with boxes and labels.{hint}"
            )
        if entry.get("labels") is None:
            raise self._missing(index, "labels")
        try:
            return len(entry["labels"])
        except TypeError:
            raise InputError(f"The {self._named(index, 'labels')} must be a sequence.") from None

    def _missing(self, index: int, key: str) -> InputError:
        hint = nearest(key, [other for other in self.each[index] if isinstance(other, str) and other != key])
        hint = " " + hint.replace("Did you mean", "Is it") if hint.startswith("Did") else ""
        hint = hint or " Are truth and prediction swapped?" * (key == "scores")
        return InputError(f"{sentence_case(self._name)} has no {key} at {self._image(index)}.{hint}")

    def joined(
        self, key: str, convert: Callable[[Any, str], Array], absent: float | None = None, *width: int
    ) -> Array:
        """Every image's values, end to end. `absent` stands in where an image lacks the key."""
        parts = [np.zeros((0, *width), bool)]
        for index, (entry, count) in enumerate(zip(self.each, self._counts, strict=True)):
            if (value := entry.get(key)) is None:
                if count and absent is None:
                    raise self._missing(index, key)
                if count:
                    parts.append(np.full((count, *width), absent))
                continue
            values = convert(value, f"the {self._named(index, key)}")
            if not values.size and not count:
                continue
            if values.shape not in ((count, *width), (count, 1, *width)):
                raise InputError(
                    f"The {self._named(index, key)} must have the shape {(count, *width)}, to go with "
                    f"its labels, not {values.shape}."
                )
            if absent is not None:
                require_finite(values, f"the {self._named(index, key)}")
            parts.append(values.reshape(count, *width))
        return np.concatenate(parts)

    def numbers(self, key: str, absent: float | None, *width: int) -> Array:
        if absent is not None and all(entry.get(key) is None for entry in self.each):
            return np.full((len(self.owners), *width), absent)
        values = self.joined(key, _as_numbers, absent, *width)
        if absent is None:
            require_finite(values, f"{self._name}'s {key}", place=self.spot)
        return values

    def flags(self, key: str) -> Array:
        values = self.numbers(key, 0)
        if (odd := (values != 0) & (values != 1)).any():
            index = int(odd.argmax())
            raise InputError(
                f"{sentence_case(self.place(index))}: {key} must be 0 or 1, not {quoted(values[index])}."
            )
        return values.astype(np.uint8)

    def column(self, key: str) -> list[Any]:
        for index, entry in enumerate(self.each):
            if key not in entry:
                raise self._missing(index, key)
        return [_single(entry[key]) for entry in self.each]

    def ids(self) -> Sequence[Any]:
        if self._keys is not None:
            return [_single(key) for key in self._keys]
        if all(entry.get("image_id") is None for entry in self.each):
            return range(len(self.each))
        return as_labels(self.column("image_id"), f"{self._name}'s image_id").tolist()

    def shapes(self) -> Array:
        sizes = [(_single(entry.get("height")), _single(entry.get("width"))) for entry in self.each]
        return as_shapes(sizes, lambda index: f"{self._name} at {self._image(index)}")

    def masks(self, shapes: Array) -> Masks:
        """Also gives an image without a declared shape that of its masks, for drawing polygons."""
        pieces: list[bytes] = []
        for index, (entry, count) in enumerate(zip(self.each, self._counts, strict=True)):
            name, masks = f"the {self._named(index, 'masks')}", entry.get("masks")
            encoded, shape = ([b""] * count, None) if masks is None else encoded_masks(masks, name)
            if len(encoded) != count:
                raise InputError(
                    f"{sentence_case(name)} number {len(encoded)}, but its labels number {count}."
                )
            if shape and not shapes[index].all():
                shapes[index] = _as_shape(shape, name)
            pieces += encoded
        return Masks.of(pieces)


def _as_shape(size: tuple[Any, Any], name: str) -> Any:
    return as_shapes([size], lambda _: name)[0]


def _single(value: Any) -> Any:
    """The Python value of an array or tensor of one element."""
    if hasattr(value, "item") and np.prod(getattr(value, "shape", ())) == 1:
        return value.item()
    return value
