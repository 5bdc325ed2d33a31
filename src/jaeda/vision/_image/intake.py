"""Images as stacks of rows × columns × channels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, quoted, sentence_case, warn
from jaeda.core.inputs import Inputs
from jaeda.core.rows import Array
from jaeda.vision._image_files import read_picture
from jaeda.vision._pairing import Block, Pairs, Reading, paired_batches, shown

MOST_CHANNELS = 4
"""A longer axis is taken for channels only if `channel_axis` says so."""

_AXES = {"first": 0, "0": 0, "-3": 0, "last": 2, "2": 2, "-1": 2}


def intake(inputs: Inputs) -> Iterator[Pairs]:
    reading = _Pictures(inputs.keywords.get("channel_axis"))
    yield from paired_batches(inputs, reading)
    if reading.transparent:
        warn(
            f"{sentence_case(min(reading.transparent))} is partly transparent, so alpha counts as a channel."
        )


class _Pictures(Reading):
    def __init__(self, channel_axis: Any) -> None:
        self._axis = None if channel_axis is None else _AXES.get(str(channel_axis).lower())
        if self._axis is None and channel_axis is not None:
            raise InputError(f"channel_axis must be first or last, not {quoted(channel_axis)}.")
        self.transparent: list[str] = []

    def is_one(self, array: Array, name: str, from_file: bool) -> bool:
        if array.ndim > 3 or from_file:
            return array.ndim <= 3
        like_colour = array.ndim == 3 and array.shape[2] in (1, 3, 4) and min(array.shape[:2]) > MOST_CHANNELS
        if array.ndim < 3 or like_colour or self._axis is not None:
            raise InputError(
                f"{sentence_case(name)} must be a sequence of images, but its shape, {shown(array.shape)}, is that "
                "of one. Pass [image] for one image, or list(images) for several grey ones."
            )
        if len(array) == 3:
            warn(
                f"{sentence_case(name)} is read as three grey images. Pass [image] if it is one with its channels "
                "first, or else list(images)."
            )
        return False

    def decoded(self, picture: Any, name: str) -> Array:
        pixels = read_picture(picture, name)
        if pixels.shape[2:] in ((2,), (4,)):
            self.transparent.append(name)
        return pixels if pixels.ndim == 3 else pixels[..., np.newaxis]

    def arranged(self, stack: Array, name: str) -> Array:
        if stack.ndim == 5 and stack.shape[1] == 1:  # A batch of one, as a model returns it.
            stack = stack[:, 0]
        if stack.ndim == 3:
            return stack[..., np.newaxis]
        if stack.ndim != 4:
            raise InputError(
                f"{sentence_case(name)} has the shape {shown(stack.shape[1:])}, but one image is H×W, H×W×C or "
                'C×H×W. For several, use jaeda.evaluate("image", references, images).'
            )
        axis = self._axis
        if axis is None:
            axis = 2 if stack.shape[3] <= MOST_CHANNELS else 0 if stack.shape[1] <= MOST_CHANNELS else None
        if axis is None:
            raise InputError(
                f"{sentence_case(name)} has the shape {shown(stack.shape[1:])}. If it is one image, say where its "
                "channels are with channel_axis (--channel-axis first or last). Several grey images go to "
                'jaeda.evaluate("image", ...), and into one .npy file as N×H×W×1.'
            )
        return stack if axis else stack.transpose(0, 2, 3, 1)

    def checked(self, block: Block) -> Block:
        if block.truth.shape != block.pred.shape:
            sizes = [
                f"{block.place(side)} is {shown(stack.shape[1:3])} with {stack.shape[3]} "
                + ("channel" if stack.shape[3] == 1 else "channels")
                for side, stack in enumerate((block.truth, block.pred))
            ]
            raise InputError(f"The images differ in size (rows × columns): {' and '.join(sizes)}.")
        return block
