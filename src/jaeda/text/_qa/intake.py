"""Answers and predictions from lists, mappings, SQuAD and KorQuAD files, and JSON Lines."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.inputs import Batch, Inputs
from jaeda.core.rows import Array
from jaeda.io.open import read_text, suffix_of
from jaeda.text._keywords import refuse_unused_keys, require_two_keys
from jaeda.text._pairing import swapped
from jaeda.text._qa.squad import follows_squad2, is_squad, squad_questions
from jaeda.text._segments import Segments, paired
from jaeda.text._sides import Side, as_records, items_of, read_records, usual_key

_ANSWER_KEYS = ("answers", "answer", "references", "text")
_PREDICTION_KEYS = ("prediction_text", "prediction", "predicted_answer", "pred")
_PLAIN_KEYS = ("answer", "text")
_NOT_PREDICTIONS = ("id", "question", "context", "title")


@dataclass(kw_only=True, slots=True)
class Questions(Batch):
    texts: Segments
    """A question without an answer has the empty text as its only reference."""

    missing: Array
    squad2: bool
    """True if the truth says that it is in the form of SQuAD 2.0."""

    def digests(self) -> Array:
        return self.texts.digests()


def intake(inputs: Inputs) -> Iterator[Questions]:
    given = inputs.keywords
    truth_key, pred_key = given.get("truth_column"), given.get("pred_column")
    read = partial(_read, id_key=given.get("id_column"), form=given.get("format"))
    truth, squad2 = read(inputs.truth, "the truth", truth_key)
    truth_key = truth_key or usual_key(truth, _ANSWER_KEYS) or "answers"
    if inputs.pred is None and truth.records is not None:
        require_two_keys(truth.name, truth_key, pred_key or usual_key(truth, _PREDICTION_KEYS) or "")
        pred = _predictions(truth, pred_key, _PREDICTION_KEYS)
    else:
        pred, _ = read(inputs.pred, "the prediction", pred_key)
        _refuse_swapped(truth, pred)
        if truth.texts and pred.texts:
            refuse_unused_keys(given, truth.records is not None, pred.records is not None)
        pred = _predictions(pred, pred_key, _PREDICTION_KEYS + _PLAIN_KEYS)
    truth = _answers(truth, truth_key)
    pred, absent = _completed(pred, truth)
    texts = paired(truth, replace(pred, records=None) if absent else pred, (), inputs.columns)
    missing = np.zeros(texts.size, bool)
    if absent and texts.ids is not None:
        missing[:] = [str(name) in absent for name in texts.ids.tolist()]
    yield Questions(
        size=texts.size, ids=texts.ids, columns=texts.columns, texts=texts, missing=missing, squad2=squad2
    )


def _read(source: Any, name: str, key: str | None, id_key: str | None, form: str | None) -> tuple[Side, bool]:
    """The side, whose texts may still be records, and whether it follows SQuAD 2.0."""
    if isinstance(source, Path):
        if form == "jsonl" or (form is None and suffix_of(source) in (".jsonl", ".ndjson")):
            return read_records(source, id_key), False
        name, content = str(source), read_text(source)  # Only once, since it may be a pipe.
        if form is None and _is_json_lines(content):
            lines = {number: line for number, line in enumerate(content.split("\n"), 1) if line.strip()}
            records = [_parsed(line, name, number) for number, line in lines.items()]
            return as_records(name, records, id_key, list(lines)), False
        source = _parsed(content, name)
        if not isinstance(source, dict | list):
            raise InputError(f"{name} holds only {quoted(source)}, not questions or answers.")
        if isinstance(source, dict) and not is_squad(source):
            if any(known in source for known in ("answers", "prediction_text", id_key or "id")):
                return as_records(name, [source], id_key), False
            pairs = json.loads(content, object_pairs_hook=tuple)
            if len(pairs) > len(source):  # Parsing kept only the last of a repeated id.
                return Side(name, [value for _, value in pairs], [asked for asked, _ in pairs]), False
    if is_squad(source):
        questions = squad_questions(source, name)
        return as_records(name, questions, id_key), follows_squad2(source, questions)
    if isinstance(source, Mapping):
        return Side(name, list(source.values()), list(source)), False
    items = items_of(source, name, None if key else ("id", *_ANSWER_KEYS, *_PREDICTION_KEYS))
    if len(items) and isinstance(items[0], Mapping):
        return as_records(name, items, id_key), False
    return Side(name, items), False


def _parsed(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg})."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not valid JSON ({error}).") from None


def _is_json_lines(content: str) -> bool:
    """By a second value after the first: `datasets` saves JSON Lines as .json."""
    first, _, rest = content.strip().partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def _refuse_swapped(truth: Side, pred: Side) -> None:
    def has_answers(side: Side) -> bool:
        return usual_key(side, ["answers"]) is not None

    if has_answers(pred) and not has_answers(truth) and not usual_key(pred, _PREDICTION_KEYS):
        raise swapped(f"{pred.name} has the questions' answers, and {truth.name} does not")


def _answers(side: Side, key: str) -> Side:
    values = side.texts
    if side.records is not None:
        values = side.column(key, " Name the key with --truth.")
    return replace(side, texts=[_texts_of(value) for value in values])


def _texts_of(answers: Any) -> Any:
    """Takes "a", ["a"], {"text": ["a"]} and [{"text": "a"}]. `paired` refuses what is not text."""
    if isinstance(answers, Mapping):
        answers = answers.get("text", answers)
    if getattr(answers, "ndim", 0):
        answers = answers.tolist()
    if not isinstance(answers, list | tuple):
        return answers
    return [each.get("text", each) if isinstance(each, Mapping) else each for each in answers] or [""]


def _predictions(side: Side, key: str | None, usual: tuple[str, ...]) -> Side:
    if not side.records:
        return side
    chosen = key or usual_key(side, usual) or "prediction_text"
    texts = side.column(chosen, " Give a file of predictions, or name their key with --pred.")
    if key is None and chosen in _PLAIN_KEYS:
        fields = side.records[0].items()
        others = [
            k
            for k, value in fields
            if isinstance(value, str) and str(k).lower() not in (chosen, *_NOT_PREDICTIONS)
        ]
        if others:
            warn(
                f"The predictions of {side.name} are taken from {quoted(chosen)}, "
                f"not {listing(others)}. --pred chooses."
            )
    return replace(side, texts=texts)


def _completed(pred: Side, truth: Side) -> tuple[Side, set[str]]:
    """One prediction for each question, and the ids of those that had none."""
    if not truth.ids or pred.ids is None:
        return pred, set()
    asked, answered = dict.fromkeys(map(str, truth.ids)), set(map(str, pred.ids))
    if answered and answered.isdisjoint(asked):
        raise InputError(
            f"No prediction is for a question of {truth.name}, whose ids are {listing(asked, 2)}; "
            f"those of {pred.name} are {listing(pred.ids, 2)}."
        )
    if extra := [name for name in pred.ids if str(name) not in asked]:
        warn(f"Predictions for questions that are not in {truth.name} are left out: {listing(extra, 3)}.")
        pred = pred.taken([index for index, name in enumerate(pred.ids) if str(name) in asked])
    if absent := [name for name in asked if name not in answered]:
        warn(
            f"{len(absent):,} of {len(asked):,} questions have no prediction, and score 0: "
            f"{listing(absent, 3)}."
        )
        pred = Side(pred.name, [*pred.texts, *[""] * len(absent)], [*(pred.ids or ()), *absent])
    return pred, set(absent)
