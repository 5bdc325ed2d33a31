from typing import Any

import numpy as np
from numpy.typing import NDArray

def token_losses(
    logits: NDArray[Any], targets: NDArray[np.int64], losses: NDArray[np.float64], start: int, stop: int, /
) -> None:
    """Writes −log softmax(logits)[target] for the tokens `start:stop`, except where the target is negative.

    `logits` is sequences × tokens × vocabulary with any strides; uint16 stands for the bits of bfloat16.
    The loss is NaN where a token's logits have NaN or +∞, or nothing above −∞.
    """
