"""Two integers of 32 bits as one key, as the kernel `count_pixels` gives its pairs of labels."""

import numpy as np

from jaeda.core.rows import Array


def joined_pairs(first: Array, second: Array) -> Array:
    """Of int64 arrays."""
    return np.asarray(first << 32 | second & 0xFFFFFFFF)


def split_pairs(keys: Array) -> tuple[Array, Array]:
    keys = keys.astype(np.int64, copy=False)
    return keys >> 32, keys.astype(np.int32).astype(np.int64)
