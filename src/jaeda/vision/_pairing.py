"""Pairs true and predicted images, from folders, files or memory, and loads them a few at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaeda.core.arrays import as_array, as_list, as_numbers, require_same_length
from jaeda.core.errors import InputError, listing, quoted, sentence_case
from jaeda.core.inputs import Batch, Inputs, Keyword
from jaeda.core.progress import track
from jaeda.core.rows import Array, Coded
from jaeda.core.threads import parallel_map, spans
from jaeda.io.arrays import read_array
from jaeda.vision._folders import (
    by_name,
    has_one_order,
    images_in,
    stem_of,
    subfolder_of,
)
from jaeda.vision._image_files import is_picture
from jaeda.vision._words import file_name

Outcome = TypeVar("Outcome")

KEYWORDS = tuple(
    Keyword(
        f"{side}_suffix",
        f"Take only the {files} files whose stem ends in this, such as {example}, and pair them without it.",
        "text",
    )
    for side, files, example in (("truth", "true", "_labelIds"), ("pred", "predicted", "x4"))
)

_SIDES = ("the truth", "the prediction")
_BLOCK_SAMPLES = 1 << 21
_DECODED_BYTES, _BORROWED_BYTES = 1 << 26, 1 << 29
"""How much a batch holds, of files and of arrays. Arrays are seldom copied."""

_FIRST_FILES, _MOST_FILES = 4, 64


class Side(NamedTuple):
    name: str
    items: Any
    """A sequence of arrays, Pillow images or paths; or one array that stacks them."""

    ids: Sequence[Any] | None = None
    origin: Path | None = None
    """The file or folder that the items are from."""

    alone: bool = False
    """True if one image was given, rather than a collection."""

    def place(self, index: int) -> str:
        """What a message calls an image."""
        if isinstance(self.items, list | tuple) and isinstance(self.items[index], os.PathLike):
            return str(os.fspath(self.items[index]))
        if self.alone:
            return str(self.origin or self.name)
        where = f"at index {index}" if self.ids is None else f"for {quoted(self.ids[index])}"
        return f"{self.origin or self.name} {where}"


class Block(NamedTuple):
    """Consecutive images of one shape, stacked along the first axis."""

    truth: Array
    pred: Array
    start: int
    sides: tuple[Side, Side]

    def place(self, side: int, image: int = 0) -> str:
        return self.sides[side].place(self.start + image)


@dataclass(kw_only=True, slots=True)
class Pairs(Batch):
    blocks: Sequence[Block]

    def each_block(self, work: Callable[[Block], Outcome], worth_a_thread: int) -> list[Outcome]:
        """Blocks with fewer samples than `worth_a_thread` would only contend for Python's lock."""
        if len(self.blocks) > 1 and np.mean([block.truth.size for block in self.blocks]) >= worth_a_thread:
            return parallel_map(work, self.blocks)
        return [work(block) for block in self.blocks]


class Reading:
    """What a task makes of its input."""

    def is_one(self, array: Array, name: str, from_file: bool) -> bool:
        """True if an array given as a whole side is one image, rather than a stack of them."""
        raise NotImplementedError

    def decoded(self, picture: Any, name: str) -> Array:
        """The pixels of an image file or a Pillow image."""
        raise NotImplementedError

    def arranged(self, stack: Array, name: str) -> Array:
        """A stack of the user's own arrays, with its axes as `decoded` would have them."""
        return stack

    def checked(self, block: Block) -> Block:
        """The block as the task's statistics take it."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class One:
    """Marks a side as a single image, whatever its shape."""

    image: Any


def shown(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))


def paired_batches(inputs: Inputs, reading: Reading) -> Iterator[Pairs]:
    sides = _paired(inputs, reading)
    truth, pred = sides
    size = len(truth.items)
    if size == 1:  # Saves the microseconds that matter to a single PSNR.
        yield _batch([_block(sides, reading, 0)], sides, inputs)
        return
    if isinstance(truth.items, np.ndarray) and isinstance(pred.items, np.ndarray):
        step = max(1, _BLOCK_SAMPLES * size // max(1, truth.items.size))
        parts: Sequence[int | slice] = spans(size, step)
    else:
        parts = range(size)
    from_files = any(size and isinstance(side.items[0], os.PathLike) for side in sides)
    blocks: list[Block] = []
    held, ahead = 0, _FIRST_FILES
    for number, part in enumerate(track(parts, "Images" if len(parts) == size else "Blocks of images")):
        if not from_files:
            blocks.append(_block(sides, reading, part))
            held += blocks[-1].truth.nbytes + blocks[-1].pred.nbytes
        elif not blocks:
            blocks = parallel_map(lambda one: _block(sides, reading, one), parts[number : number + ahead])
            largest = max(block.truth.nbytes + block.pred.nbytes for block in blocks)
            ahead = min(max(_DECODED_BYTES // largest, 2), _MOST_FILES)
        if (part == blocks[-1].start if from_files else held >= _BORROWED_BYTES) or number + 1 == len(parts):
            yield _batch(blocks, sides, inputs)
            blocks, held = [], 0


def _batch(blocks: list[Block], sides: tuple[Side, Side], inputs: Inputs) -> Pairs:
    truth = sides[0]
    units = slice(blocks[0].start, blocks[-1].start + len(blocks[-1].truth))
    size = units.stop - units.start
    batch = Pairs(size=size, blocks=blocks)
    if truth.ids is not None:
        batch.ids = Coded(np.arange(size), truth.ids[units])
    if "folder" in inputs.columns and truth.origin and truth.origin.is_dir():
        batch.columns = {"folder": [subfolder_of(file, truth.origin) for file in truth.items[units]]}
    return batch


def _block(sides: tuple[Side, Side], reading: Reading, part: int | slice) -> Block:
    start = part if isinstance(part, int) else part.start
    return reading.checked(
        Block(_stack(sides[0], reading, part, start), _stack(sides[1], reading, part, start), start, sides)
    )


def _stack(side: Side, reading: Reading, part: int | slice, start: int) -> Array:
    item, name = side.items[part], side.place(start)
    if type(item) is not np.ndarray:
        item = Path(item) if isinstance(item, os.PathLike) else item
        if is_picture(item):
            return reading.decoded(item, name)[np.newaxis]
        if isinstance(item, str):
            raise InputError(
                f"{sentence_case(name)} is the text {quoted(item)}. For a file, pass pathlib.Path(...)."
            )
        item = _read_array(item) if isinstance(item, Path) else item
    array = as_numbers(item, name, check=False)
    if not array.size:
        raise InputError(f"{sentence_case(name)} has no pixels.")
    return reading.arranged(array[np.newaxis] if isinstance(part, int) else array, name)


def _read_array(path: Path) -> Array:
    return np.asarray(read_array(path, mapped=True))


def _paired(inputs: Inputs, reading: Reading) -> tuple[Side, Side]:
    truth = _side(inputs.truth, _SIDES[0], inputs.keywords.get("truth_suffix"), reading, None)
    pred = _side(inputs.pred, _SIDES[1], inputs.keywords.get("pred_suffix"), reading, truth)
    if truth.alone and pred.alone:
        return truth, pred
    if truth.ids is not None and pred.ids is not None:
        return truth, pred._replace(items=_in_order_of(truth, pred), ids=truth.ids)
    require_same_length(len(truth.items), len(pred.items), *(str(s.origin or s.name) for s in (truth, pred)))
    for side in (truth, pred):
        if side.ids is not None and not (side.origin and has_one_order(side.ids)):
            raise InputError(
                f"{sentence_case(str(side.origin or side.name))} has named images ({listing(side.ids, 3)}), and "
                "the other side has no names to pair them by. Give it as a dict from name to image."
            )
    return truth._replace(ids=truth.ids or pred.ids), pred


def _side(value: Any, name: str, suffix: str | None, reading: Reading, truth: Side | None) -> Side:
    if suffix is not None and not (isinstance(suffix, str) and isinstance(value, Path)):
        raise InputError(f"A suffix is text that ends the stems of files, and {name} must then be a path.")
    if isinstance(value, One):
        return Side(name, [value.image], alone=True)
    if isinstance(value, Path):
        return _from_path(value, name, file_name(suffix or ""), reading, truth)
    if isinstance(value, Mapping):
        ids = [file_name(str(key)) for key in value]
        if len(set(ids)) < len(ids):
            twice = next(key for index, key in enumerate(ids) if key in ids[:index])
            raise InputError(f"{sentence_case(name)} has the name {quoted(twice)} twice.")
        return Side(name, list(value.values()), ids)
    if is_picture(value):
        return Side(name, [value], alone=True)
    if not hasattr(value, "ndim") or str(getattr(value, "dtype", "")) == "object":
        value = as_list(value, name)
        if not len(value) or not _is_number_or_row(value[0]):
            return Side(name, value)
    return _from_array(as_array(value, name), name, reading, None)


def _is_number_or_row(item: Any) -> bool:
    item = item[0] if isinstance(item, list | tuple) and item else item
    return isinstance(item, int | float) or getattr(item, "ndim", None) == 0


def _from_array(array: Array, name: str, reading: Reading, file: Path | None) -> Side:
    if len(array) and reading.is_one(array, str(file or name), file is not None):
        return Side(name, [array], origin=file, alone=True)
    return Side(name, array, origin=file)


def _from_path(path: Path, name: str, ending: str, reading: Reading, truth: Side | None) -> Side:
    if not os.path.exists(path):
        raise InputError(f"Cannot read {path}: no such file or folder.")
    if not path.is_dir():
        side = (
            Side(name, [path], origin=path, alone=True)
            if is_picture(path)
            else _from_array(_read_array(path), name, reading, path)
        )
        return side._replace(ids=[stem_of(path, ending)]) if side.alone else side
    files = images_in(path, ending)
    if truth is None or truth.ids is None:
        # Frames of videos, a folder each, repeat their stems.
        nested = len({stem_of(file, ending) for file in files}) < len(files)
    else:
        nested = any("/" in key for key in truth.ids)
    named = by_name(files, path, ending, nested)
    return Side(name, list(named.values()), list(named), path)


def _in_order_of(truth: Side, pred: Side) -> list[Any]:
    wanted, offered = list(truth.ids or ()), dict(zip(pred.ids or (), pred.items, strict=True))
    missing = [key for key in wanted if key not in offered]
    extra = sorted(offered.keys() - set(wanted))
    if not missing and not extra:
        return [offered[key] for key in wanted]
    faults = [
        f"{lacking.origin or lacking.name} has no image for {listing(keys)} of {having.origin or having.name}"
        for keys, having, lacking in ((missing, truth, pred), (extra, pred, truth))
        if keys
    ]
    hint = (
        " Files pair by stem; --truth-suffix and --pred-suffix remove an ending." if missing and extra else ""
    )
    raise InputError(f"{sentence_case('; '.join(faults))}.{hint}")
