"""From logits to probabilities, in float64 and without overflow."""

import numpy as np

from jaeda.core.rows import Array


def sigmoid(logits: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(np.negative(logits, dtype=np.float64))))


def softmax(logits: Array) -> Array:
    odds: Array = np.exp(np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float64))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def log_sum_exp(logits: Array) -> Array:
    """Of each row, as a column."""
    top = logits.max(axis=1, keepdims=True)
    odds = np.exp(np.subtract(logits, top, dtype=np.float64))
    return np.asarray(top + np.log(odds.sum(axis=1, keepdims=True)))
