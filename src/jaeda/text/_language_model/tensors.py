"""Logits as the kernel reads them: where they are, in the type that they have."""

import sys
from typing import Any

import numpy as np

from jaeda.core.arrays import Place, as_numbers, at_index, library_of
from jaeda.core.rows import Array

BFLOAT16 = np.dtype(np.uint16)
"""NumPy has no bfloat16, so its bits travel as this type."""


def as_scores(value: Any, name: str, place: Place = at_index) -> Array:
    """Floats of 16, 32 or 64 bits, or BFLOAT16. An array of those in main memory is not copied."""
    library = library_of(value)
    if library == "torch" and str(value.dtype) in ("torch.float16", "torch.bfloat16"):
        torch, tensor = sys.modules["torch"], value.detach().cpu()
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.view(torch.int16).numpy()).view(BFLOAT16)
        value = tensor.numpy()
    elif library in ("numpy", "jax", "jaxlib") and value.dtype.name == "bfloat16":
        return np.asarray(value).view(BFLOAT16)
    array = as_numbers(value, name, check=False, place=place)
    if array.dtype.char not in "efd":
        return array.astype(np.float64)
    return array if array.flags.aligned else array.copy()


def as_float64(scores: Array) -> Array:
    if scores.dtype == BFLOAT16:
        scores = (scores.astype(np.uint32) << 16).view(np.float32)
    return scores.astype(np.float64, copy=False)
