"""Each kernel takes images × rows × columns × channels, in any memory order.

Samples are uint8, uint16, float32 or float64, and the same for both stacks.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

def squared_errors(first: NDArray[Any], second: NDArray[Any], /) -> NDArray[np.float64]:
    """Each image's sum of squared differences."""

def similarity_sums(
    first: NDArray[Any],
    second: NDArray[Any],
    taps: NDArray[np.float64],
    c1: float,
    c2: float,
    variance_scale: float,
    luminance: bool,
    /,
) -> NDArray[np.float64]:
    """Images × channels: SSIM summed over the windows that fit, or only its contrast and structure.

    `taps` are one side of the window, from next to the centre outwards. The centre's weight is 1.
    """

def similarity_map(
    first: NDArray[Any],
    second: NDArray[Any],
    taps: NDArray[np.float64],
    c1: float,
    c2: float,
    variance_scale: float,
    /,
) -> NDArray[np.float64]:
    """Images × channels × rows × columns: the SSIM of each window that fits."""

def block_means(images: NDArray[Any], side: int, /) -> NDArray[np.float64]:
    """Images × channels × rows × columns: the mean of each whole block of side × side pixels."""

def mixed_channels(
    images: NDArray[Any], red: float, green: float, blue: float, divisor: float, /
) -> NDArray[np.float64]:
    """One channel: the weighted sum of three, over `divisor`."""
