"""The segments that one side lists for a batch of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaeda._kernels.segmentation import label_boxes
from jaeda.core.arrays import Place, as_numbers
from jaeda.core.errors import InputError, listing, quoted, sentence_case, warn
from jaeda.core.ids import places_in, repeats_in
from jaeda.core.rows import Array
from jaeda.vision._class_names import LABEL_LIMIT
from jaeda.vision._label_pairs import joined_pairs
from jaeda.vision._panoptic.categories import Categories

_USUAL_VOIDS = (0, 255, 65535)
_FIELDS = {"id": None, "category_id": None, "iscrowd": 0, "area": -1}
"""Each with its default."""


@dataclass(frozen=True)
class Segments:
    """In the order of their images, and within each as listed."""

    image: Array
    id: Array
    category: Array
    is_crowd: Array
    stated_area: Array
    """Or -1."""

    def __len__(self) -> int:
        return len(self.id)

    def places_of(self, images: Array, ids: Array) -> Array:
        """Or -1."""
        return places_in(joined_pairs(self.image, self.id), joined_pairs(images, ids))

    def listed(self, image: int) -> list[dict[str, int]]:
        own = slice(*np.searchsorted(self.image, [image, image + 1]))
        fields = np.column_stack([self.id[own], self.category[own], self.is_crowd[own]]).tolist()
        return [dict(zip(_FIELDS, each, strict=False)) for each in fields]


def read_segments(listed: Sequence[Sequence[Any]], place: Place, offset: int = 0) -> Segments:
    """From each image's segments_info. transformers calls the category label_id."""
    images = np.repeat(np.arange(len(listed)), [len(each) for each in listed])
    flat = [segment for each in listed for segment in each]
    for index, segment in enumerate(flat):
        if type(segment) is not dict and not isinstance(segment, Mapping):
            raise InputError(f"{sentence_case(place(images[index]))} has {quoted(segment)} for a segment.")
    flat = [{"category_id": each["label_id"], **each} if "label_id" in each else each for each in flat]

    def column(field: str, default: int | None) -> Array:
        values = [segment.get(field, default) for segment in flat]
        numbers = as_numbers(values, f"the segments' {field}", place=lambda index: place(images[index]))
        if numbers.ndim > 1:
            raise InputError(
                f"A segment's {field} is one number, but {place(images[0])} has {quoted(values[0])}."
            )
        if field != "area" and (odd := (numbers % 1 != 0) | (np.abs(numbers) >= LABEL_LIMIT)).any():
            at = int(odd.argmax())
            raise InputError(
                f"{sentence_case(place(images[at]))} has a segment whose {field} is {quoted(values[at])}."
            )
        return numbers if field == "area" else numbers.astype(np.int64)

    ids, categories, crowds, areas = (column(*field) for field in _FIELDS.items())
    # transformers lists a segment again for each mask that it has fused into it.
    first, again = repeats_in(joined_pairs(images, ids))
    if (clashes := again[(categories[first] != categories[again]) | (crowds[first] != crowds[again])]).size:
        raise InputError(
            f"{sentence_case(place(images[clashes[0]]))} lists two segments of the id {ids[clashes[0]]}."
        )
    return Segments(
        *(np.delete(each, again) for each in (images, ids, categories + offset, crowds != 0, areas))
    )


def from_instances(
    pixels: Array, categories: Categories, offset: int, name: str
) -> tuple[Array, list[dict[str, int]]]:
    """Ids and segments_info from H×W×2 categories and instances. All of one kind of stuff is one segment."""
    if not categories.is_thing:
        raise InputError(
            f"{sentence_case(name)} holds categories and instances. List the categories in things and stuff."
        )
    known, labels = np.array(sorted(categories.is_thing)), pixels[..., 0].ravel().astype(np.int64) + offset
    places = places_in(known, labels)
    is_thing = np.array([*(categories.is_thing[label] for label in known.tolist()), False])
    instances = pixels[..., 1].ravel() * is_thing[places]
    if instances.min() < 0 or instances.max() >= LABEL_LIMIT // (len(known) + 1):
        instances = np.unique(instances, return_inverse=True)[1]
    ids = np.where(places < 0, 0, instances.astype(np.int64) * len(known) + places + 1)
    unknown = labels[places < 0] - offset
    if len(odd := np.unique(unknown[(unknown >= 0) & ~np.isin(unknown, _USUAL_VOIDS)])):
        warn(f"Categories that are in neither things nor stuff are void: {listing(odd + offset)}.")
    firsts = label_boxes(ids.reshape(1, 1, -1))[0]
    met = zip(ids[firsts].tolist(), labels[firsts].tolist(), strict=True)
    return ids.reshape(pixels.shape[:2]), [
        {"id": id, "category_id": label - offset} for id, label in met if id
    ]
