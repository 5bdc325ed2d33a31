"""The threshold at which a metric is best, from one sort of the scores."""

from typing import NamedTuple

import numpy as np

from jaeda.classification._task import TASK
from jaeda.classification._tuning import ROUNDING, Tunable
from jaeda.classification._views import OF_INPUT, problems_in
from jaeda.core.errors import InputError, nearest, quoted, warn

__all__ = ["best_threshold"]


class BestThreshold(NamedTuple):
    threshold: float
    score: float
    """On the data that chose the threshold, and so optimistic."""


def best_threshold(truth: object, pred: object = None, spec: str = "f1", **data: object) -> BestThreshold:
    """The threshold at which a metric of two classes is best, and its score there. Of equals, the highest.

    The score is optimistic, since the same data chose the threshold: pass the threshold to the metric on
    other data. For `eer` it is the larger of the two error rates. `data` also takes the metric's options.
    """
    options = {name: data.pop(name) for name in list(data) if name not in TASK.keywords}
    metric = TASK.configured(spec, options)
    for unknown in options.keys() - metric.options.keys():
        raise InputError(f"{spec} has no option {quoted(unknown)}. {nearest(unknown, metric.options)}")
    measure, better = metric.measure, metric.definition.better
    if not (isinstance(measure, Tunable) and measure.at_steps and better) or metric.options.get("labels"):
        raise InputError(
            f"{spec} has no best threshold. Name one number that a threshold decides, for all the classes, "
            "such as f1, mcc, balanced_accuracy or recall_at_precision."
        )
    if metric.options.get("threshold") is not None:
        raise InputError("best_threshold finds the threshold, so the metric must not set one.")
    data |= {name: metric.options[name] for name in OF_INPUT}
    problems = problems_in(truth, pred, metric.options["pos_label"], data)
    if not problems.is_binary():
        raise InputError(
            f"A threshold parts two classes, but there are {len(problems.classes):,} score columns. "
            "Pass one column, and whether each example is of its class."
        )
    steps = problems.ranking(problems.positive_column()).steps().from_nothing()
    if not (steps.true_positives[-1] and steps.false_positives[-1]):
        raise InputError("A threshold needs both positive and negative examples to choose from.")
    with np.errstate(all="ignore"):
        values = measure.at_steps(steps)
    if np.isnan(values).all():
        raise InputError(f"No threshold meets the limit of {metric.full_spec}.")
    merits = values if better == "higher" else -values
    best = np.flatnonzero(merits >= np.nanmax(merits) - ROUNDING)[0]
    warn(
        f"The best {spec} is optimistic, since the same data chose its threshold. "
        "Score that threshold on other data."
    )
    # To predict nothing takes a number that is above the top score even in float16.
    top = float(steps.thresholds[1])
    threshold = float(steps.thresholds[best]) if best else top + (1 + abs(top)) / 512
    return BestThreshold(threshold, float(values[best]))
