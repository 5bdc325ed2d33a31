"""The table of classes, and the confusion matrix."""

import numpy as np

from jaeda.core.details import Confusion, Detail, Table
from jaeda.core.metric import Scored
from jaeda.vision._segmentation.counts import PixelCounts, class_totals, confusion_of, named
from jaeda.vision._segmentation.scoring import jaccard, overlap, recall

_MOST_CONFUSED = 2000
"""Beyond this the labels are instances rather than classes, and their matrix would fill the memory."""


def details(scored: Scored) -> dict[str, Detail]:
    metric, rows = scored[0]
    statistic = metric.measure.statistic
    assert isinstance(statistic, PixelCounts)
    totals = class_totals(rows)
    labels = np.array(totals.keys, np.int64)
    if not len(labels):
        return {}
    kept = ~np.isin(labels, statistic.ignored)
    counts = {name: sums[kept].astype(np.int64) for name, sums in totals.under(None).items()}
    columns = {
        "class": named(labels[kept], rows),
        "iou": np.divide(*jaccard(counts)),
        "dice": np.divide(*overlap(counts)),
        "accuracy": np.divide(*recall(counts)),
        "precision": counts["correct"] / counts["predicted"],
        "true_pixels": counts["true"],
        "predicted_pixels": counts["predicted"],
    }
    note = f"Pixels whose true label is {' or '.join(map(str, statistic.ignored))} are left out."
    found: dict[str, Detail] = {
        "per_class": Table("Per class", columns, bars="iou", note=note if statistic.ignored else "")
    }
    if len(labels) <= _MOST_CONFUSED:
        truth, pred, pixels = confusion_of(rows)
        matrix = np.zeros((len(labels), len(labels)), np.int64)
        matrix[np.searchsorted(labels, truth), np.searchsorted(labels, pred)] = pixels
        found["confusion"] = Confusion("Confusion matrix, in pixels", named(labels, rows), matrix)
    return found
