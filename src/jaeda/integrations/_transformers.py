"""A `compute_metrics` for the Trainer of transformers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jaeda.core.arrays import as_array
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.core.rows import Array
from jaeda.engine.evaluator import Evaluator, Specs, accumulator_of

_SKIPPED = -100
_Sides = tuple[Any, Any]


def compute_metrics(
    task: str,
    metrics: Specs = None,
    *,
    label_names: Sequence[str] | Mapping[int, str] | None = None,
    decode: Callable[[list[int]], str] | None = None,
    shift: bool = True,
    **options: Any,
) -> Callable[..., dict[str, float]]:
    """For `Trainer(compute_metrics=...)`, with or without `batch_eval_metrics`. Labels of −100 are skipped.

    label_names: for entities, the tag of each id, such as `model.config.id2label`.
    decode: for translation, summarization and speech, a function from token ids to text.
    shift: for language-model, True if position i predicts label i + 1, as in a causal model.
    options: as for `Evaluator`.
    """
    adapters: dict[str, Callable[[Any, Any], _Sides]] = {
        "classification": _classes,
        "regression": lambda labels, outputs: (labels, outputs),
        "entities": lambda labels, outputs: _tags(labels, outputs, label_names),
        "language-model": lambda labels, logits: (
            (labels[:, 1:], logits[:, :-1]) if shift else (labels, logits)
        ),
    }
    for name in ("translation", "summarization", "speech"):
        adapters[name] = lambda labels, outputs: (_texts(labels, decode), _texts(outputs, decode))
    if task not in adapters:
        raise InputError(f"compute_metrics does not know the task {quoted(task)}. {nearest(task, adapters)}")
    if task == "entities" and label_names is None:
        raise InputError("entities needs label_names, such as model.config.id2label.")
    if task in ("translation", "summarization", "speech") and decode is None:
        raise InputError(
            f"{task} needs decode, such as lambda ids: tokenizer.decode(ids, skip_special_tokens=True)."
        )
    evaluator = Evaluator(task, metrics, keep_units=False, **options)

    # The Trainer looks for the name `compute_result`, and has already gathered the batch from all ranks.
    def compute(prediction: Any, compute_result: bool = True) -> dict[str, float]:
        outputs, labels = (
            (prediction.predictions, prediction.label_ids) if hasattr(prediction, "label_ids") else prediction
        )
        try:
            accumulator_of(evaluator).add(
                *adapters[task](labels, outputs[0] if isinstance(outputs, tuple) else outputs)
            )
            flat = evaluator.compute().to_flat_dict() if compute_result else {}
        except BaseException:
            evaluator.reset()
            raise
        if compute_result:
            evaluator.reset()
        return flat

    return compute


def _classes(labels: Any, outputs: Any) -> _Sides:
    from scipy.special import expit, softmax

    truth, predicted = as_array(labels, "the labels"), as_array(outputs, "the predictions")
    if predicted.dtype.kind != "f":  # `preprocess_logits_for_metrics` has taken the argmax.
        kept = truth != _SKIPPED
        if truth.ndim == 2 and (truth.dtype.kind == "f" or predicted.dtype.kind == "b"):
            kept = kept.any(axis=1)  # Multilabel indicators, not a class for each token.
        return truth[kept], predicted[kept]
    logits = predicted.astype(np.float64)
    if logits.shape == truth.shape or logits.shape[-1] == 1:  # A logit for each label on its own.
        chances = expit(logits).reshape(truth.shape)
        kept = (truth != _SKIPPED).reshape(len(truth), -1)
        if logits.shape != truth.shape or truth.ndim == 1:
            return truth.ravel()[kept.ravel()], chances.ravel()[kept.ravel()]
        return truth[kept.any(axis=1)], chances[kept.any(axis=1)]
    return truth[truth != _SKIPPED], softmax(logits[truth != _SKIPPED], axis=-1)


def _ids(outputs: Any) -> Array:
    array = as_array(outputs, "the predictions")
    return array.argmax(axis=-1) if array.ndim == 3 else array


def _tags(labels: Any, outputs: Any, names: Any) -> _Sides:
    truth = as_array(labels, "the labels")
    sides = [
        [
            [names[tag] for tag in row[kept].tolist()]
            for row, kept in zip(side, truth != _SKIPPED, strict=True)
        ]
        for side in (truth, _ids(outputs))
    ]
    return sides[0], sides[1]


def _texts(tokens: Any, decode: Any) -> list[str]:
    array = as_array(tokens, "the tokens")
    # The Trainer pads logits with −100 as well; those positions are not output.
    kept = array != _SKIPPED if array.ndim == 2 else (array != _SKIPPED).any(axis=-1)
    return [decode(row[mask].tolist()) for row, mask in zip(_ids(array), kept, strict=True)]
