"""Scorers for scikit-learn's `cross_validate` and `GridSearchCV`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, nearest_metric, quoted
from jaeda.core.metric import ConfiguredMetric
from jaeda.core.spec import parse_spec
from jaeda.engine.calls import evaluate
from jaeda.engine.plan import Plan, check_known
from jaeda.engine.tasks import find_task
from jaeda.engine.users_metric import Metric

_TASKS = ("classification", "regression", "clustering")


def scorer(spec: str | Metric, **options: object) -> "_Scorer":
    """A `scoring=` for any metric of classification, regression or clustering, or for a `jaeda.Metric`.

    scikit-learn takes the highest score as the best, so a metric where lower is better is negated, and
    its name starts with `neg_`.
    """
    if isinstance(spec, Metric):
        task = find_task("custom")
    elif found := [task for task in map(find_task, _TASKS) if task.find(parse_spec(spec).name)]:
        task = found[0]
    else:
        name, known = parse_spec(spec).name, [m for task in _TASKS for m in find_task(task).definitions]
        raise InputError(f"There is no scorer for {quoted(name)}. {nearest_metric(name, known)}")
    check_known(task, options)
    return _Scorer(Plan.of(task, [spec], options).metrics[0], spec)


class _Scorer:
    """Holds no more than `n_jobs` can pickle. The private members are those that scikit-learn asks for."""

    _weight_request: bool | str | None = None

    def __init__(self, metric: ConfiguredMetric, spec: str | Metric) -> None:
        self._task = metric.definition.task.name
        self._spec = spec if isinstance(spec, Metric) else metric.full_spec
        self._sign = -1 if metric.definition.better == "lower" else 1
        self.__name__ = f"neg_{metric.spec}" if self._sign < 0 else metric.spec
        label = metric.options.get("pos_label", 1)
        self._kwargs = {"pos_label": label} if label != 1 or metric.options.get("average") == "binary" else {}

    def __repr__(self) -> str:
        return f"<jaeda scorer {self.__name__}>"

    def set_score_request(self, *, sample_weight: bool | str | None = None) -> "_Scorer":
        """Under metadata routing: whether to take the weights, or the name under which they come."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers and `sample_weight` asks each of them this."""
        return True

    def __call__(self, estimator: Any, features: Any, truth: Any, sample_weight: Any = None) -> float:
        if isinstance(self._spec, Metric):
            return self._sign * self._score_func(truth, estimator.predict(features), sample_weight)
        metric = find_task(self._task).configured(self._spec)
        pred, data = _prediction(estimator, features, metric)
        spec, classes = self._spec, data.get("classes", ())
        if len(classes) == 2 and metric.options.get("pos_label") == 1 and 1 not in classes:
            # Where only scores count, scikit-learn takes the later class as the positive one.
            spec = metric.definition.configured({**metric.options, "pos_label": classes[1]}).full_spec
        return self._sign * self._value(self._task, spec, truth, pred, sample_weight=sample_weight, **data)

    def _score_func(self, truth: object, pred: object, sample_weight: object = None, **_: object) -> float:
        """The score of what `predict` gives. TunedThresholdClassifierCV calls this at each threshold."""
        task = self._task
        if isinstance(self._spec, Metric):
            task = "regression" if np.asarray(pred).dtype.kind == "f" else "classification"
        return self._value(task, self._spec, truth, pred, sample_weight=sample_weight)

    def _value(self, task: str, spec: str | Metric, truth: Any, pred: Any, **data: Any) -> float:
        given = {name: value for name, value in data.items() if value is not None}
        (score,) = evaluate(task, truth, pred, [spec], **given).values()
        if np.ndim(score.value):
            raise InputError(
                f"A scorer gives one number, but {self.__name__} gives one for each class or output."
            )
        return float(score.value)


def _prediction(estimator: Any, features: Any, metric: ConfiguredMetric) -> tuple[Any, Mapping[str, Any]]:
    needs = metric.measure.needs
    if needs in (None, "labels"):
        return estimator.predict(features), {}
    classes, of_logits = estimator.classes_, bool(metric.options.get("logits"))
    # Probabilities round to 0 and 1, which would tie scores that the decision function still ranks.
    prefers_decisions = (needs == "scores" and len(classes) == 2) or not hasattr(estimator, "predict_proba")
    if needs == "margins" or of_logits or (prefers_decisions and hasattr(estimator, "decision_function")):
        scores = estimator.decision_function(features)
        if scores.ndim == 1:  # A margin or a logit is the difference of the two columns.
            later = scores / 2 if needs == "margins" or of_logits else scores
            scores = np.column_stack([-later, later])
    else:
        scores = estimator.predict_proba(features)
    if isinstance(scores, list):  # A classifier for each label of a multilabel problem.
        chances = [
            each[:, np.asarray(known) == 1].sum(axis=1) for each, known in zip(scores, classes, strict=True)
        ]
        return np.column_stack(chances), {}
    return scores, {"classes": np.asarray(classes).tolist()}
