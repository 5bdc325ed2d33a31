"""Lets the small batches of a training loop wait, to be read together.

Reading a batch costs the same for 32 units as for 3,000. But a bad batch must be refused by its own
`update`, so one waits only if it holds no kind of value that has not been read and accepted before.
"""

import math
from typing import Any

import numpy as np

from jaeda.core.rows import Array
from jaeda.core.tensors import is_tensor, on_accelerator

_LARGEST_BATCH = 1 << 16
_MOST_WAITING = 1 << 18
_MOST_LABELS = 1 << 15
_LIMITS = (-1e30, -1.0, 0.0, 1.0, 1e30)
"""Where the domains of metrics end, as those of probabilities and logarithms do."""


def small_batch(truth: Any, pred: Any) -> tuple[Array, Array] | None:
    """Both sides as arrays, if they are plain numbers in main memory, and few."""
    if (true := _small_array(truth)) is None or (predicted := _small_array(pred)) is None:
        return None
    return true, predicted


def _small_array(value: Any) -> "Array | None":
    if type(value) is not np.ndarray:
        if not is_tensor(value) or on_accelerator(value):
            return None
        try:
            value = (value.detach() if value.requires_grad else value).numpy()
        except (TypeError, RuntimeError):  # Sparse, or of a type that NumPy lacks.
            return None
    plain = 0 < value.size <= _LARGEST_BATCH and 0 < value.ndim < 3 and value.dtype.char in "?bBhilqfd"
    return value if plain and value.dtype.isnative else None


class _Accepted:
    """What one side has held: some labels; or, once it has had a fraction, a range of numbers."""

    def __init__(self, array: Array) -> None:
        self.dtype, self.row = array.dtype, array.shape[1:]
        self.labels: set[float] | None = set()
        self.low, self.high = math.inf, -math.inf
        self.fills_range = self.has_zero = False

    def suits(self, array: Array) -> bool:
        return array.dtype == self.dtype and array.shape[1:] == self.row

    def covers(self, array: Array) -> bool:
        # On a few numbers argmin is several times faster than min. Both find NaN, which compares false.
        if not (self.low <= array.item(array.argmin()) and array.item(array.argmax()) <= self.high):
            return False
        if self.labels is None:
            return self.has_zero or np.count_nonzero(array) == array.size
        return self.fills_range or self.labels.issuperset(array.ravel().tolist())

    def learn(self, array: Array) -> None:
        low, high = array.min().item(), array.max().item()
        if not _LIMITS[0] < low <= high < _LIMITS[-1]:
            return
        if array.dtype.kind == "f" and (self.labels is None or (array != np.floor(array)).any()):
            self.labels, self.has_zero = None, self.has_zero or not array.all()
            low = low if low in _LIMITS else math.nextafter(max(x for x in _LIMITS if x < low), math.inf)
            high = high if high in _LIMITS else math.nextafter(min(x for x in _LIMITS if x > high), -math.inf)
        self.low, self.high = min(self.low, low), max(self.high, high)
        if self.labels is not None:
            if len(self.labels) < _MOST_LABELS:
                self.labels.update(np.unique(array).tolist())
            self.fills_range = array.dtype.kind != "f" and len(self.labels) == self.high - self.low + 1


class SmallBatches:
    def __init__(self, truth: Array, pred: Array) -> None:
        self._truth, self._pred = _Accepted(truth), _Accepted(pred)
        self.waiting: list[tuple[Array, Array]] = []
        self._room = _MOST_WAITING

    def suits(self, truth: Array, pred: Array) -> bool:
        return self._truth.suits(truth) and self._pred.suits(pred)

    def learn(self, truth: Array, pred: Array) -> None:
        """From a batch that has been read and accepted."""
        self._truth.learn(truth)
        self._pred.learn(pred)

    def took(self, truth: Array, pred: Array) -> bool:
        """Keeps a copy of the batch, if it may wait."""
        if not (self._room > 0 and len(truth) == len(pred) and self.suits(truth, pred)):
            return False
        if not (self._truth.covers(truth) and self._pred.covers(pred)):
            return False
        self.waiting.append((truth.copy(), pred.copy()))
        self._room -= truth.size + pred.size + 64
        return True

    def together(self) -> tuple[Array, Array]:
        truths, preds = zip(*self.waiting, strict=True)
        return np.concatenate(truths), np.concatenate(preds)

    def clear(self) -> None:
        self.waiting, self._room = [], _MOST_WAITING
