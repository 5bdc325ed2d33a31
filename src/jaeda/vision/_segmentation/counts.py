"""Pixels counted by class and by pair of labels, for each image."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from jaeda._kernels.segmentation import count_pixels
from jaeda.core.additive import KeyedTotals, Summed
from jaeda.core.rows import Array, Ragged, Rows
from jaeda.vision._class_names import LABEL_LIMIT
from jaeda.vision._pairing import Block
from jaeda.vision._segmentation.intake import Masks, label_error

NAMES = "class_names"
_WORTH_A_THREAD = 1 << 17


@dataclass(frozen=True)
class PixelCounts(Summed):
    """The column "classes" has a record for each label met, and "confusion" one for each pair of them."""

    ignored: tuple[int, ...]
    num_classes: int | None

    def extract(self, batch: Masks) -> Rows:
        parts = batch.each_block(self._counted, _WORTH_A_THREAD)
        lengths, pairs, classes = (np.concatenate(tables) for tables in zip(*parts, strict=True))
        columns = {
            "confusion": Ragged.of(lengths[:, 0], dict(zip(("key", "pixels"), pairs.T, strict=True))),
            "classes": Ragged.of(
                lengths[:, 1], dict(zip(("key", "true", "predicted", "correct"), classes.T, strict=True))
            ),
        }
        return Rows(batch.size, columns, {NAMES: batch.class_names})

    def _counted(self, block: Block) -> tuple[Array, Array, Array]:
        truth, pred = (
            np.require(side, requirements=("C", "A")).reshape(len(side), -1)
            for side in (block.truth, block.pred)
        )
        try:
            lengths, pairs, classes = count_pixels(truth, pred, self.ignored)
        except OverflowError:
            self._refuse_outside(block, -LABEL_LIMIT, LABEL_LIMIT, (), "Labels must fit in 32 bits.")
            raise
        if self.num_classes is not None:
            labels = classes[:, 0]
            if set(labels[(labels < 0) | (labels >= self.num_classes)].tolist()).difference(self.ignored):
                advice = (
                    f"With num_classes={self.num_classes}, labels go from 0 to {self.num_classes - 1}. "
                    "Name a void label with ignore_index (--ignore-index)."
                )
                self._refuse_outside(block, 0, self.num_classes, self.ignored, advice)
        return lengths, pairs, classes

    @staticmethod
    def _refuse_outside(block: Block, low: int, end: int, ignored: tuple[int, ...], advice: str) -> None:
        counted = ~np.isin(block.truth, ignored)
        for side, labels in enumerate((block.truth, block.pred)):
            odd = (
                ((labels < low) | (labels >= end)) & ~np.isin(labels, ignored) & counted.reshape(labels.shape)
            )
            if odd.any():
                raise label_error(block, side, odd, advice)


def class_totals(rows: Rows) -> KeyedTotals:
    return rows.cached((KeyedTotals, "classes"), lambda: KeyedTotals(rows, "classes"))


def confusion_of(rows: Rows) -> tuple[Array, Array, Array]:
    """The true label, the predicted label and the pixels, of each pair that occurs."""
    totals = KeyedTotals(rows, "confusion")
    keys = np.array(totals.keys, np.int64)
    return keys >> 32, keys.astype(np.int32).astype(np.int64), totals.under(None)["pixels"].astype(np.int64)


def named(labels: Array, rows: Rows) -> list[int] | list[str]:
    """The labels' names if there are any. A name that several classes have gets the label too."""
    if not (names := rows.facts[NAMES]):
        return list(labels.tolist())
    texts = [names.get(str(label), str(label)) for label in labels.tolist()]
    times = Counter(texts)
    return [
        f"{text} ({label})" if times[text] > 1 else text for text, label in zip(texts, labels, strict=True)
    ]
