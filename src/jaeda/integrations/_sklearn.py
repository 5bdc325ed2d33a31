"""Scorers for scikit-learn's `cross_validate` and `GridSearchCV`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, quoted
from jaeda.core.metric import ConfiguredMetric
from jaeda.core.spec import parse_spec
from jaeda.engine.calls import evaluate
from jaeda.engine.plan import Plan, check_known
from jaeda.engine.tasks import find_task

_TASKS = ("classification", "regression")


def scorer(spec: str, **options: Any) -> Callable[..., float]:
    """A `scoring=` for any metric of classification or regression.

    scikit-learn takes the highest score as the best, so a metric where lower is better is negated, and
    its name starts with `neg_`.
    """
    name = parse_spec(spec).name
    task = next((task for task in map(find_task, _TASKS) if task.find(name)), None)
    if task is None:
        known = ", ".join(metric for task in _TASKS for metric in find_task(task).definitions)
        raise InputError(f"There is no scorer for {quoted(name)}. Choose from {known}.")
    check_known(task, options)
    return _Scorer(Plan.of(task, [spec], options).metrics[0])


class _Scorer:
    """Holds only text, so that `n_jobs` can pickle it."""

    def __init__(self, metric: ConfiguredMetric) -> None:
        self._task, self._spec = metric.definition.task.name, metric.full_spec
        self._sign = -1 if metric.definition.better == "lower" else 1
        self.__name__ = f"neg_{metric.spec}" if self._sign < 0 else metric.spec

    def __repr__(self) -> str:
        return f"<jaeda scorer {self.__name__}>"

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers and `sample_weight` asks each of them this."""
        return True

    def __call__(self, estimator: Any, features: Any, truth: Any, sample_weight: Any = None) -> float:
        metric = find_task(self._task).configured(self._spec)
        pred, data = _prediction(estimator, features, metric)
        spec, classes = self._spec, data.get("classes", ())
        if len(classes) == 2 and metric.options.get("pos_label") == 1 and 1 not in classes:
            # Where only scores count, scikit-learn takes the later class as the positive one.
            spec = metric.definition.configured({**metric.options, "pos_label": classes[1]}).full_spec
        value = evaluate(self._task, truth, pred, [spec], sample_weight=sample_weight, **data)[spec].value
        if np.ndim(value):
            raise InputError(
                f"A scorer gives one number, but {self.__name__} gives one for each class or output."
            )
        return self._sign * float(value)


def _prediction(estimator: Any, features: Any, metric: ConfiguredMetric) -> tuple[Any, Mapping[str, Any]]:
    from jaeda.classification._decisions import Decisions
    from jaeda.classification._scores import Scores

    statistic = metric.measure.statistic
    of_labels = isinstance(statistic, Decisions) and metric.options.get("threshold") is None
    if metric.definition.task.name == "regression" or of_labels:
        return estimator.predict(features), {}
    classes = estimator.classes_
    # Probabilities round to 0 and 1, which would tie scores that the decision function still ranks.
    ranks_two = isinstance(statistic, Scores) and len(classes) == 2 and not metric.options.get("bins")
    if hasattr(estimator, "decision_function") and (ranks_two or not hasattr(estimator, "predict_proba")):
        scores = estimator.decision_function(features)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    else:
        scores = estimator.predict_proba(features)
    if isinstance(scores, list):  # A classifier for each label of a multilabel problem.
        chances = [
            each[:, np.asarray(known) == 1].sum(axis=1) for each, known in zip(scores, classes, strict=True)
        ]
        return np.column_stack(chances), {}
    return scores, {"classes": np.asarray(classes).tolist()}
