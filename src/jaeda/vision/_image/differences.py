"""PSNR and RMSE."""

import math
from dataclasses import dataclass
from functools import reduce, wraps
from operator import add
from typing import Any

import numpy as np

from jaeda._kernels.image import squared_errors
from jaeda.core.additive import Summed, Totals, ratio
from jaeda.core.errors import InputError, sentence_case, warn
from jaeda.core.measure import Measure, Scorer
from jaeda.core.rows import Array, Rows
from jaeda.core.task import MetricFunction, Options
from jaeda.core.threads import parallel_map, spans
from jaeda.vision._image.intake import MOST_CHANNELS
from jaeda.vision._image.task import TASK, Channel, ChannelAxis, Crop, DataRange, of_one_pair
from jaeda.vision._image.view import View, range_of, require_finite, warn_if_scaled_apart
from jaeda.vision._pairing import Block, Pairs

__all__ = ["psnr", "rmse"]

_WORTH_A_THREAD = 1 << 20
_ONE_THREAD_BYTES, _BAND_BYTES = 1 << 22, 1 << 23
_FIRST_SHARE = 9 / 16
"""Of two short bands the first is longer: the other thread must wake, and should still finish first."""


def _summed_squares(truth: Array, pred: Array) -> Array:
    if truth.nbytes <= _ONE_THREAD_BYTES:
        return squared_errors(truth, pred)
    share = _FIRST_SHARE if truth.nbytes <= _BAND_BYTES else 0.5 / math.ceil(truth.nbytes / _BAND_BYTES)
    bands = spans(truth.shape[1], math.ceil(truth.shape[1] * share))
    parts = [(truth[:, band], pred[:, band]) for band in bands]
    return reduce(add, parallel_map(lambda sides: squared_errors(*sides), parts))


def _in_decibels(mean_square: float, peak: float) -> float:
    return 20 * math.log10(peak) - 10 * math.log10(mean_square) if mean_square else math.inf


def _mean_squares(block: Block, view: View, data_range: float) -> Array:
    truth, pred = view.of(block, data_range)
    sums = _summed_squares(truth, pred)
    if truth.dtype.kind == "f" and not np.isfinite(sums).all():
        require_finite(block)
        raise InputError(f"{sentence_case(block.place(1))} has errors too large to square.")
    return sums / (truth.size // len(truth))


@dataclass(frozen=True)
class PeakRatios(Summed):
    view: View
    data_range: float | None

    def extract(self, batch: Pairs) -> Rows:
        ratios = [value for part in batch.each_block(self._decibels, _WORTH_A_THREAD) for value in part]
        return Rows(batch.size, {"psnr": np.array(ratios)})

    def _decibels(self, block: Block) -> list[float]:
        peak = range_of(block, self.data_range)
        errors = _mean_squares(block, self.view, peak).tolist()
        return [_in_decibels(error, peak) for error in errors]


@dataclass(frozen=True)
class RootMeanSquares(Summed):
    view: View

    def extract(self, batch: Pairs) -> Rows:
        return Rows(
            batch.size, {"rmse": np.sqrt(np.concatenate(batch.each_block(self._of, _WORTH_A_THREAD)))}
        )

    def _of(self, block: Block) -> Array:
        warn_if_scaled_apart(block)
        if self.view.channel == "y_rounded" and "f" in (block.truth.dtype.kind, block.pred.dtype.kind):
            raise InputError("rmse takes channel=y_rounded for integer images only.")
        # The range only sets the level of black, which a difference cancels.
        return _mean_squares(block, self.view, 255.0)


def _mean_ratio(rows: Rows) -> Scorer:
    if rows.size > 1 and 0 < (identical := np.isinf(rows["psnr"]).sum()) < rows.size:
        warn(f"The mean PSNR is infinite: {identical:,} of {rows.size:,} images equal their references.")
    return lambda weights: (totals := Totals(rows, weights))["psnr"] / totals.units


def _is_range_of_bytes(options: dict[str, Any]) -> bool:
    return isinstance(options.get("data_range"), int | float) and options == {"data_range": 255}


def _direct_for_bytes(function: MetricFunction[Options]) -> MetricFunction[Options]:
    """Two like 8-bit arrays need no further check, and the general intake takes half as long as their sum."""

    @wraps(function)
    def direct(truth: Any, pred: Any = None, *args: Options.args, **options: Options.kwargs) -> Any:
        if (
            type(truth) is type(pred) is np.ndarray
            and truth.dtype == pred.dtype == np.uint8
            and truth.shape == pred.shape
            and (truth.ndim == 2 or (truth.ndim == 3 and truth.shape[2] <= MOST_CHANNELS))
            and truth.size
            and not args
            and (not options or _is_range_of_bytes(options))
        ):
            shape = (1, *truth.shape[:2], -1)
            return _in_decibels(
                _summed_squares(truth.reshape(shape), pred.reshape(shape)).item() / truth.size, 255
            )
        return function(truth, pred, *args, **options)

    return direct


@_direct_for_bytes
@of_one_pair
@TASK.metric(
    bounds=(-math.inf, math.inf),
    better="higher",
    formula="10 log₁₀(data_range² ÷ mean squared error), in decibels, averaged over the images",
    use="The usual measure of pixel fidelity in compression, denoising and super-resolution.",
    reference="scikit-image",
)
def psnr(
    *,
    data_range: DataRange = None,
    channel: Channel = "all",
    crop: Crop = 0,
    channel_axis: ChannelAxis = None,
) -> Measure:
    """Peak signal-to-noise ratio. It is infinite for identical images.

    This function takes one H×W, H×W×C or C×H×W pair; `jaeda.evaluate("image", ...)` takes many.
    """
    statistic = PeakRatios(View(channel, crop), data_range)
    return Measure(statistic, _mean_ratio, swappable=True, per_unit=lambda rows: rows["psnr"])


@of_one_pair
@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="√(mean squared error of an image's samples), averaged over the images",
    use="The size of the pixel error in the images' own units, such as grey levels or metres of depth.",
    reference="scikit-image",
)
def rmse(*, channel: Channel = "all", crop: Crop = 0, channel_axis: ChannelAxis = None) -> Measure:
    """Root mean squared error of the pixels.

    This function takes one H×W, H×W×C or C×H×W pair; `jaeda.evaluate("image", ...)` takes many.
    """
    return ratio(RootMeanSquares(View(channel, crop)), "rmse")
