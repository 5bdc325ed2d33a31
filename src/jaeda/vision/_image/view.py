"""The part of a pair that is scored, and the range of its values."""

from dataclasses import dataclass

import numpy as np

from jaeda._kernels.image import mixed_channels
from jaeda.core.errors import InputError, sentence_case, warn
from jaeda.core.rows import Array
from jaeda.vision._pairing import Block, shown

_RANGES = {np.dtype(np.uint8): 255.0, np.dtype(np.uint16): 65535.0}
_KERNEL_TYPES = {*_RANGES, np.dtype(np.float32), np.dtype(np.float64)}
# ITU-R BT.601 in whole numbers, so that a luma halfway between two levels is exactly so.
_LUMA_WEIGHTS, _LUMA_DIVISOR, _LUMA_BLACK = (65481.0, 128553.0, 24966.0), 255000.0, 16 / 255
_ROWS_SAMPLED = 16


@dataclass(frozen=True)
class View:
    channel: str
    crop: int

    def of(self, block: Block, data_range: float) -> tuple[Array, Array]:
        """Both stacks in one of the kernels' types."""
        truth, pred = block.truth, block.pred
        if self.crop:
            if min(truth.shape[1:3]) <= 2 * self.crop:
                raise InputError(
                    f"crop={self.crop} leaves nothing of {block.place(0)} ({shown(truth.shape[1:3])})."
                )
            require_finite(block)
            inside = slice(self.crop, -self.crop)
            truth, pred = truth[:, inside, inside], pred[:, inside, inside]
        if truth.dtype != pred.dtype or truth.dtype not in _KERNEL_TYPES:
            common = np.result_type(truth.dtype, pred.dtype, np.float32)
            common = common if common in _KERNEL_TYPES else np.dtype(np.float64)
            truth, pred = truth.astype(common, copy=False), pred.astype(common, copy=False)
        if not (truth.flags.aligned and pred.flags.aligned):
            truth, pred = truth.copy(), pred.copy()
        if self.channel == "all" or truth.shape[3] == 1:
            return truth, pred
        if truth.shape[3] != 3:
            raise InputError(
                f"channel={self.channel} needs RGB or grey, "
                f"but {block.place(0)} has {truth.shape[3]} channels."
            )
        if self.channel == "y_rounded" and data_range < 255:
            raise InputError("channel=y_rounded rounds to whole numbers, so data_range must be 255 or more.")
        return self._luma(truth, data_range), self._luma(pred, data_range)

    def _luma(self, images: Array, data_range: float) -> Array:
        luma = mixed_channels(images, *_LUMA_WEIGHTS, _LUMA_DIVISOR)
        if self.channel == "y":
            return np.add(luma, _LUMA_BLACK * data_range, out=luma)
        return np.floor(luma + (_LUMA_BLACK * data_range + 0.5), out=luma)


def range_of(block: Block, given: float | None) -> float:
    if given is not None:
        _warn_if_unlike(block, given)
        return given
    truth, pred = block.truth.dtype, block.pred.dtype
    if truth == pred and truth in _RANGES:
        return _RANGES[truth]
    require_finite(block)
    found = f"{block.place(0)} is {truth}" + ("" if truth == pred else f" and {block.place(1)} is {pred}")
    raise InputError(
        f"{sentence_case(found)}, which leaves the range of values open. Give data_range (--data-range), "
        "such as 1 for values from 0 to 1."
    )


def warn_if_scaled_apart(block: Block) -> None:
    """For a metric without a range: 8-bit references against predictions from 0 to 1, for example."""
    types = {block.truth.dtype, block.pred.dtype}
    if len(types) == 2 and (ranges := [_RANGES[kind] for kind in types if kind in _RANGES]):
        _warn_if_unlike(block, min(ranges))


def _warn_if_unlike(block: Block, data_range: float) -> None:
    """Catches the slip of 1 for 255, and the reverse, from a few rows."""
    for name, images in zip(("Some references", "Some predictions"), (block.truth, block.pred), strict=True):
        if _RANGES.get(images.dtype) == data_range:
            continue
        rows = images[:, :: max(1, images.shape[1] // _ROWS_SAMPLED)]
        low, high = float(rows.min()), float(rows.max())
        if high - low > (1.5 if images is block.truth else 16) * data_range and np.isfinite(high - low):
            warn(f"{name} span far more than the range of {data_range:g}. Check their scale.")
        elif data_range >= 255 and images.dtype.kind == "f" and low < high < 2 and images.max() < 2:
            warn(f"{name} stay below 2, but the range is {data_range:g}. Check their scale.")


def require_finite(block: Block) -> None:
    """Statistics call this when a sum is not finite, or when they do not read every pixel."""
    for side, images in enumerate((block.truth, block.pred)):
        if images.dtype.kind == "f" and not (finite := np.isfinite(images)).all():
            image, row, column, channel = map(int, np.argwhere(~finite)[0])
            found = "NaN" if np.isnan(images[image, row, column, channel]) else "an infinite value"
            raise InputError(
                f"{sentence_case(block.place(side, image))} has {found} in row {row}, column {column}."
            )
