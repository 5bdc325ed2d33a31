"""The table of classes, and their precision-recall curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jaeda.core.details import Curve, Curves, Detail, Table
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Rows
from jaeda.vision._detection.curves import STEPS, MeanOfClasses, Reading, count_objects, labels_of


def details(scored: Scored) -> Mapping[str, Detail]:
    means = [
        (metric.spec, prepare, rows)
        for metric, rows in scored
        if isinstance(prepare := metric.measure.prepare, MeanOfClasses)
    ]
    if not means:
        return {}
    # Metrics by size or at fewer detections would crowd the table, so they show only if there are no others.
    whole = [each for each in means if each[1].reading.size == "all"]
    shown = [each for each in whole if each[1].of is Reading.precisions]
    recalls = [each for each in whole if each[1].of is Reading.recalls]
    shown += sorted(recalls, key=lambda each: each[1].reading.max_dets)[-1:]
    shown = shown or means
    spec, first, rows = shown[0]
    labels, objects = labels_of(rows), count_objects(rows, first.reading.size)(None)
    codes = sorted(np.flatnonzero(objects).tolist(), key=labels.names.__getitem__)
    if not codes:
        return {}
    detections = np.bincount(labels.detections + 1, minlength=len(objects) + 1)[1:]
    columns: dict[str, Any] = {
        "class": [labels.names[code] for code in codes],
        "objects": objects[codes].astype(np.int64),
        "detections": detections[codes],
    }
    columns |= {name: mean.of(mean.reading, own)(None)[codes] for name, mean, own in shown}
    return {
        "per_class": Table("Per class", columns, bars=spec, note="Classes without objects are left out."),
        "pr_curves": _curves(first.reading, rows, codes),
    }


def _curves(reading: Reading, rows: Rows, codes: list[int]) -> Curves:
    threshold = 0.5 if 0.5 in reading.thresholds else reading.thresholds[0]
    samples: Array = replace(reading, thresholds=(threshold,)).sampled(rows, STEPS["coco"])[codes, 0]
    names, recalls = labels_of(rows).names, np.linspace(0, 1, STEPS["coco"] + 1)
    curves = [Curve(str(names[code]), recalls, each) for code, each in zip(codes, samples, strict=True)]
    return Curves(
        f"Precision and recall at IoU {threshold:g}",
        "Recall",
        "Precision",
        [Curve("mean of classes", recalls, samples.mean(axis=0)), *curves] if len(curves) > 1 else curves,
        unit_square=True,
        note="Each point is the highest precision at that recall or beyond.",
    )
