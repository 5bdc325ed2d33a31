from collections.abc import Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Codes: TypeAlias = NDArray[np.int32]
_Masks: TypeAlias = NDArray[np.uint32]
_Offsets: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float64]

class Refusal(ValueError):
    """Bad input: the cause, then a byte offset from a scanner, or else an object's index, then its side."""

    args: tuple[str, int, int]

class _Records(TypedDict):
    """See kernels/detection/records.hpp."""

    images: _Codes
    labels: _Codes
    image_ids: bytes
    category_ids: bytes
    boxes: _Floats
    scores: _Floats
    areas: _Floats
    crowds: _Bytes
    masks: _Offsets
    boxless: int
    next: int

def guess_record(text: _Bytes, offset: int, /) -> int:
    """Where a record seems to start, at or after `offset`; the size of the text if none does."""

def scan_results(text: _Bytes, start: int, stop: int, /) -> _Records:
    """The results that start in [start, stop) of a JSON array."""

def scan_document(text: _Bytes, start: int, scored: bool, /) -> tuple[_Records, bool, bytes, bytes]:
    """The annotations, whether there is such a key, and the JSON of the images and of the categories."""

def group(owners: _Codes, groups: _Codes, count: int, /) -> tuple[_Offsets, _Codes]:
    """Offsets into, and the stable order by, `groups[owners]`. The group -1 is left out."""

class Columns:
    """One side of a matching. `match` fills the last three arrays; see kernels/detection/matching.hpp."""

    def __init__(
        self,
        offsets: _Offsets,
        order: _Codes,
        labels: _Codes,
        boxes: _Floats,
        areas: _Floats | None,
        scores: _Floats | None,
        flags: _Bytes | None,
        masks: _Offsets | None,
        text: _Bytes,
        sorted_labels: _Codes,
        sorted_scores: _Floats,
        ranges: _Bytes,
    ) -> None: ...

def match(
    truth: Columns,
    pred: Columns,
    shapes: _Offsets,
    thresholds: Sequence[float],
    limits: Sequence[float],
    classes: int,
    most_detections: int,
    pascal: bool,
    first_image: int,
    stop_image: int,
    /,
) -> tuple[NDArray[Any], ...]:
    """Each image's count of matches and sum of IoU; each match's position, rank, hits and ignored."""

def enclose_masks(text: _Bytes, starts: _Offsets, shapes: _Offsets, /) -> tuple[_Floats, _Floats]:
    """The box and the area of each mask."""

def mask_ious(
    true_text: _Bytes,
    true_starts: _Offsets,
    text: _Bytes,
    starts: _Offsets,
    crowds: _Bytes,
    height: int,
    width: int,
    paired: bool,
    /,
) -> _Floats:
    """The IoU of each pair, or the flattened matrix with a row for each true mask."""

def encode_mask(pixels: _Bytes, /) -> bytes:
    """The JSON of an image's run lengths."""

class Ranking:
    """The detections by class. `sort` then orders each class by score."""

    def __init__(
        self,
        offsets: _Offsets,
        labels: _Codes,
        scores: _Floats,
        ranges: _Bytes,
        match_offsets: _Offsets,
        positions: _Codes,
        hits: _Masks,
        ignored: _Masks,
        classes: int,
        most_detections: int,
        /,
    ) -> None: ...
    def starts(self) -> _Offsets: ...
    def sort(self, first_class: int, stop_class: int, /) -> None: ...

class Curves:
    """Precision against recall for some sorted classes, in one range of sizes."""

    def __init__(
        self, ranking: Ranking, size_range: int, thresholds: int, first_class: int, stop_class: int, /
    ) -> None: ...
    def measure(
        self,
        weights: _Floats | None,
        objects: _Floats,
        thresholds: Sequence[int],
        steps: int,
        sampled: bool,
    ) -> tuple[_Floats, _Floats]:
        """AP as classes × thresholds, and if `sampled` the precision at each recall. 0 steps takes all."""
