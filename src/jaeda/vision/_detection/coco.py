"""Reads COCO annotations and results, from a file or from the same lists and dicts in memory."""

import codecs
import json
import mmap
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

from jaeda._kernels.detection import Refusal, guess_record, scan_document, scan_results
from jaeda.core.errors import InputError, listing, nearest, quoted, sentence_case, warn
from jaeda.core.rows import Array
from jaeda.core.threads import parallel_map
from jaeda.io.open import decoded, opened
from jaeda.vision._detection.masks import as_json, with_text_counts
from jaeda.vision._detection.objects import Masks, Objects, as_shapes

if TYPE_CHECKING:
    from jaeda._kernels.detection import _Records

CHUNK_BYTES = 1 << 20
_LEAD = re.compile(b"(?:" + codecs.BOM_UTF8 + rb")?[ \t\r\n]*")


def is_coco_data(data: Any) -> bool:
    if isinstance(data, Mapping):
        return "annotations" in data or "images" in data
    first = data[0] if isinstance(data, list | tuple) and data else None
    return isinstance(first, Mapping) and "category_id" in first and "labels" not in first


def _content(path: Path) -> "bytes | mmap.mmap":
    with opened(path) as stream:
        if path.suffix.lower() == ".gz" or not path.is_file() or not path.stat().st_size:
            return stream.read()
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _for_json(records: Any) -> Any:
    if isinstance(records, Mapping):
        return {key: _for_json(value) if key == "annotations" else value for key, value in records.items()}
    if not isinstance(records, list | tuple):
        return records
    return [
        {**record, "segmentation": with_text_counts(record["segmentation"])}
        if isinstance(record, dict) and isinstance(record.get("segmentation"), dict)
        else record
        for record in records
    ]


class Scan:
    """One side's JSON. Its `jobs` may run on any threads, beside the other side's, before `objects`."""

    def __init__(self, data: Any, name: str, scored: bool) -> None:
        self._path = data if isinstance(data, Path) else None
        self._name, self._scored = str(self._path or name), scored
        content = _content(data) if self._path else as_json(_for_json(data), name)
        self._text = np.frombuffer(content, np.uint8)
        start = _LEAD.match(content).end()  # type: ignore[union-attr]
        self._chunks: dict[int, _Records | Refusal] = {}
        self._images: list[Any] | None = None
        self._categories: list[Any] | None = None
        self._cuts = [start, len(content)]
        self.jobs: list[Callable[[], None]]
        if content[start : start + 1] == b"{":
            self.jobs = [partial(self._scan_document, start)]
        elif content[start : start + 1] != b"[":
            decoded(content[:1], data)
            found = "is empty" if start == len(content) else "is not COCO JSON, which starts with { or ["
            raise InputError(f"{self._name} {found}.")
        elif scored:
            guess = start
            while (guess := guess_record(self._text, guess + CHUNK_BYTES)) < len(content):
                self._cuts.insert(-1, guess)
            self.jobs = [partial(self._scan_chunk, *span) for span in pairwise(self._cuts)]
        else:
            raise InputError(
                f"{sentence_case(self._name)} is a list, as results are, but the truth must have images and "
                "annotations. Are truth and prediction swapped?"
            )

    def _refused(self, refusal: Refusal) -> InputError:
        message, offset, _ = refusal.args
        before = self._text[:offset].tobytes()
        if self._path:
            line, start = before.count(b"\n") + 1, before.rfind(b"\n") + 1
            place = f"line {line}, column {len(before[start:].decode('utf-8-sig', 'replace')) + 1}"
        else:
            around = before[-40:] + self._text[offset : offset + 30].tobytes()
            place = f"near {quoted(around.decode(errors='ignore'))}"
        return InputError(f"{sentence_case(self._name)}, {place}: {message}{'.' * (message[-1] != '?')}")

    def _scan_chunk(self, start: int, stop: int) -> None:
        try:
            self._chunks[start] = scan_results(self._text, start, stop)
        except Refusal as refusal:  # It counts only if a record really starts there.
            self._chunks[start] = refusal

    def _scan_document(self, start: int) -> None:
        try:
            self._chunks[start], annotated, images, categories = scan_document(
                self._text, start, self._scored
            )
        except Refusal as refusal:
            raise self._refused(refusal) from None
        if not annotated:
            hint = "Results are a list of detections." if self._scored else "Without them there is no truth."
            raise InputError(f"{sentence_case(self._name)} has no annotations. {hint}")
        self._images = self._listed(images, "images")
        self._categories = self._listed(categories, "categories")

    def _decoded(self, text: bytes, what: str) -> Any:
        import msgspec

        try:
            try:
                return msgspec.json.decode(text)
            except msgspec.DecodeError:
                return json.loads(text.decode())  # It reads the NaN that Python writes.
        except UnicodeDecodeError:
            decoded(self._text.tobytes(), Path(self._name))
            raise
        except ValueError as error:
            raise InputError(
                f"{sentence_case(self._name)}: its {what} are not valid JSON ({error})."
            ) from None

    def _listed(self, text: bytes, what: str) -> list[Any] | None:
        if (entries := self._decoded(text or b"null", what)) is not None and not isinstance(entries, list):
            raise InputError(f"{sentence_case(self._name)}: {what} must be a list.")
        return entries or None

    def _ids(self, entries: Sequence[Any], what: str) -> dict[Any, int]:
        ids = [entry.get("id") if type(entry) is dict else None for entry in entries]
        if not set(map(type, ids)) <= {int, str}:
            ids = [_whole(value) for value in ids]
            for position, value in enumerate(ids):
                if type(value) not in (int, str):
                    raise InputError(
                        f"{sentence_case(self._name)}: the {what} at index {position} needs an id, "
                        "a whole number or text."
                    )
        index = dict(zip(ids, range(len(ids)), strict=True))
        if len(index) < len(ids):
            repeated = Counter(ids).most_common(1)[0][0]
            raise InputError(f"{sentence_case(self._name)}: the {what} id {quoted(repeated)} is repeated.")
        return index

    def _in_order(self) -> list["_Records"]:
        """The chunks that follow on from each other. One whose start was a wrong guess is scanned again."""
        chunks, position = [], self._cuts[0]
        for stop in self._cuts[1:]:
            if position >= stop:
                continue
            if position not in self._chunks:
                self._scan_chunk(position, stop)
            if isinstance(chunk := self._chunks[position], Refusal):
                raise self._refused(chunk)
            chunks.append(chunk)
            position = chunk["next"]
        self._chunks.clear()
        return chunks

    def objects(self, columns: Sequence[str]) -> Objects:
        self.jobs.clear()  # They refer to this scan, and would keep its text in memory.
        if not self._scored and self._images is None:
            raise InputError(f"{sentence_case(self._name)} has no images, so there is nothing to evaluate.")
        chunks, images, categories = self._in_order(), self._images or [], self._categories or []
        image_index, class_index = self._ids(images, "image"), self._ids(categories, "category")
        recodings = [
            (
                self._recoding(chunk["image_ids"], image_index, "image ids"),
                self._recoding(chunk["category_ids"], class_index, "category ids"),
            )
            for chunk in chunks
        ]
        owners, labels, boxes, scores, masks = _joined(chunks, recodings)
        where = f"{self._name}, the {'detection' if self._scored else 'annotation'} at index"
        objects = Objects(
            source=self._name,
            format="coco",
            place=lambda index: f"{where} {index}",
            images=list(image_index),
            owners=owners,
            classes=list(class_index),
            labels=labels,
            boxes=boxes,
            boxless=any(chunk["boxless"] for chunk in chunks),
            masks=partial(Masks, self._text, masks) if len(masks) else None,
            stems=partial(_stems, images) if images else None,
            class_names={
                key: str(entry["name"])
                for key, entry in zip(class_index, categories, strict=False)
                if entry.get("name") is not None
            },
        )
        if self._scored:
            objects.scores = scores
            return objects
        objects.areas, objects.flags = chunks[0]["areas"], chunks[0]["crowds"]
        objects.shapes = as_shapes(
            [(image.get("height"), image.get("width")) for image in images],
            lambda index: f"{self._name}, image id {quoted(objects.images[index])}",
        )
        objects.columns = {name: self._column(name, images) for name in columns}
        _leave_out_unlisted(objects, len(images), len(categories) or len(class_index))
        return objects

    def _recoding(self, ids: bytes, index: dict[Any, int], what: str) -> Array:
        """Where each of a chunk's ids is in `index`, which grows by those that are new."""
        keys = self._decoded(ids, what)
        if b"." in ids:
            keys = map(_whole, keys)
        return np.array([index.setdefault(key, len(index)) for key in keys], np.int32)

    def _column(self, name: str, images: Sequence[Any]) -> list[Any]:
        if all(name not in image for image in images):
            raise InputError(f"The images of {self._name} have no {quoted(name)}. {nearest(name, images[0])}")
        return [image.get(name) for image in images]


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _stems(images: Sequence[Any]) -> list[str | None]:
    names = [image.get("file_name") for image in images]
    return [PureWindowsPath(name).stem if isinstance(name, str) else None for name in names]


def _joined(chunks: Sequence["_Records"], recodings: Sequence[tuple[Array, Array]]) -> tuple[Array, ...]:
    ends = np.cumsum([0] + [len(chunk["images"]) for chunk in chunks]).tolist()
    size, alone = ends[-1], len(chunks) == 1
    owners, labels = np.empty(size, np.int32), np.empty(size, np.int32)
    boxes = chunks[0]["boxes"] if alone else np.empty((size, 4))
    scores = chunks[0]["scores"] if alone else np.empty(size)
    masks = np.full(size * any(len(chunk["masks"]) for chunk in chunks), -1, np.int64)

    def copy(number: int) -> None:
        chunk, span = chunks[number], slice(ends[number], ends[number + 1])
        # Any mode but the default writes without a buffer.
        recodings[number][0].take(chunk["images"], out=owners[span], mode="clip")
        recodings[number][1].take(chunk["labels"], out=labels[span], mode="clip")
        if len(chunk["masks"]):
            masks[span] = chunk["masks"]
        if not alone:
            boxes[span], scores[span] = chunk["boxes"], chunk["scores"]

    parallel_map(copy, range(len(chunks)))
    return owners, labels, boxes, scores, masks


def _leave_out_unlisted(truth: Objects, images: int, classes: int) -> None:
    """As pycocotools does: a subset is often made by cutting only the list of images or of categories."""
    if images == len(truth.images) and classes == len(truth.classes):
        return
    for codes, ids, listed, what in (
        (truth.owners, truth.images, images, "images"),
        (truth.labels, truth.classes, classes, "categories"),
    ):
        if strays := np.count_nonzero(codes >= listed):
            cause = f"{what} does not list {listing(ids[listed:], 3)}"
            if strays == len(codes):
                raise InputError(f"{sentence_case(truth.source)}: no annotation can be used, since {cause}.")
            warn(f"{sentence_case(truth.source)}: {strays:,} annotations are left out, since {cause}.")
    kept = np.flatnonzero((truth.owners < images) & (truth.labels < classes))
    for column in ("owners", "labels", "boxes", "areas", "flags"):
        setattr(truth, column, getattr(truth, column)[kept])
    place, masks = truth.place, truth.masks and truth.masks()
    truth.images, truth.classes = truth.images[:images], truth.classes[:classes]
    truth.place = lambda index: place(int(kept[index]))
    truth.masks = partial(Masks, masks.text, masks.starts[kept]) if masks else None
