"""Label maps as stacks of integers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, quoted, sentence_case
from jaeda.core.inputs import Inputs
from jaeda.core.rows import Array
from jaeda.vision._class_names import read_class_names
from jaeda.vision._image_files import read_mask
from jaeda.vision._pairing import Block, Pairs, Reading, paired_batches, shown

_MOST_PIXELS = 2**32 - 1


@dataclass(kw_only=True, slots=True)
class Masks(Pairs):
    class_names: Mapping[str, str] | None
    """By the label's digits, so that it can be saved as JSON."""


def intake(inputs: Inputs) -> Iterator[Masks]:
    given = inputs.keywords.get("class_names")
    names = None if given is None else {str(label): name for label, name in read_class_names(given).items()}
    for pairs in paired_batches(inputs, _LabelMaps()):
        yield Masks(
            size=pairs.size, ids=pairs.ids, columns=pairs.columns, blocks=pairs.blocks, class_names=names
        )


class _LabelMaps(Reading):
    def is_one(self, array: Array, name: str, from_file: bool) -> bool:
        return array.ndim <= 2 or _is_like_colour(array.shape, least_side=32)

    def decoded(self, picture: Any, name: str) -> Array:
        return read_mask(picture, name)

    def arranged(self, stack: Array, name: str) -> Array:
        if _is_like_colour(stack.shape[1:], least_side=5):
            raise InputError(
                f"{sentence_case(name)} has the shape {shown(stack.shape[1:])}, that of a colour or one-hot mask. "
                "Turn each pixel into its class number. If the last axis is slices, move it to the front."
            )
        return stack

    def checked(self, block: Block) -> Block:
        truth, pred = block.truth, block.pred
        if truth.shape != pred.shape and _sides(truth) != _sides(pred):
            more_axes = len(_sides(pred)) > len(_sides(truth))
            raise InputError(
                f"The masks differ in size: {block.place(0)} is {shown(truth.shape[1:])} and "
                f"{block.place(1)} is {shown(pred.shape[1:])}."
                + (" For scores by class, take their argmax first." if more_axes else "")
            )
        if truth.size // len(truth) > _MOST_PIXELS:
            raise InputError(
                f"{sentence_case(block.place(0))} has more than {_MOST_PIXELS:,} pixels. Cut it up."
            )
        if truth.dtype.kind in "iu" and pred.dtype.kind in "iu":
            return block
        return block._replace(truth=_whole(truth, block, 0), pred=_whole(pred, block, 1))


def _is_like_colour(shape: tuple[int, ...], least_side: int) -> bool:
    return len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= least_side


def _sides(stack: Array) -> list[int]:
    return [side for side in stack.shape[1:] if side != 1]


def _whole(stack: Array, block: Block, side: int) -> Array:
    if stack.dtype.kind != "f":
        return stack.astype(np.uint8) if stack.dtype.kind == "b" else stack
    with np.errstate(invalid="ignore"):
        labels = stack.astype(np.int32)
    if (odd := labels != stack).any():
        advice = "Labels are whole numbers of 32 bits: threshold or take the argmax of scores first."
        raise label_error(block, side, odd, advice)
    return labels


def label_error(block: Block, side: int, odd: Array, advice: str) -> InputError:
    """Names the first pixel that `odd` marks."""
    index = np.unravel_index(int(odd.argmax()), odd.shape)
    value = (block.pred if side else block.truth)[index]
    return InputError(
        f"{sentence_case(block.place(side, int(index[0])))} has {'NaN' if value != value else quoted(value)} at "
        f"position {', '.join(map(str, index[1:]))}. {advice}"
    )
