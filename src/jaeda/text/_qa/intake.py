"""Answers and predictions from any source, SQuAD and KorQuAD documents included."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.arrays import frame_columns
from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.ids import some_ids
from jaeda.core.inputs import Batch, Inputs
from jaeda.core.rows import Array
from jaeda.core.user_data import UserData
from jaeda.io.examples import Examples, Values
from jaeda.io.json import read_json
from jaeda.io.names import folded
from jaeda.io.roles import Role
from jaeda.io.sources import Records, Source, indexed
from jaeda.io.table_formats import Keywords
from jaeda.io.tables import TableReader, is_table, open_table
from jaeda.text._formats import JSON_TEXTS, TEXT_FORMATS, json_texts, swapped
from jaeda.text._lookalikes import other_texts
from jaeda.text._qa.squad import follows_squad2, is_squad, squad_questions
from jaeda.text._reading import TEXT_ROLES, check_plain_lines, opened_sides, read_texts
from jaeda.text._segments import Segments, segments_of

_ANSWERS = ("answers", "answer", "references", "text")
_PREDICTIONS = ("prediction_text", "prediction", "predicted_answer", "pred")
_PLAIN = ("answer", "text")
_NOT_PREDICTIONS = ("id", "question", "context", "title")


class _SquadDocument(Records):
    def __init__(self, document: Mapping[str, Any], name: str) -> None:
        questions = squad_questions(document, name)
        super().__init__("squad", questions, indexed(name))
        self.is_second_version = follows_squad2(document, questions)


def _json(path: Path, keywords: Keywords) -> Source:
    content = read_json(path)
    return _SquadDocument(content, str(path)) if is_squad(content) else json_texts(path, keywords, content)


ROLES = replace(
    TEXT_ROLES,
    truth=Role("value", (*_ANSWERS, *TEXT_ROLES.truth.usual), ranked=True, lists=True),
    pred=Role("value", (*_PREDICTIONS, *_PLAIN, *TEXT_ROLES.pred.usual), ranked=True),
    formats=[replace(each, read=_json) if each is JSON_TEXTS else each for each in TEXT_FORMATS],
    allows_missing=True,
)


@dataclass(kw_only=True, slots=True)
class Questions(Batch):
    texts: Segments
    """A question without an answer has the empty text as its only reference."""

    missing: Array
    squad2: bool
    """True if the truth says that it is in the form of SQuAD 2.0."""

    def user_data(self) -> UserData:
        answers, predictions, _ = replace(self.texts, has_lists=True).user_data()
        return UserData([[] if texts == [""] else texts for texts in answers], predictions)

    def digests(self) -> Array:
        return self.texts.digests()


def intake(inputs: Inputs) -> Iterator[Questions]:
    truth, pred = _as_table(inputs.truth, "the truth"), _as_table(inputs.pred, "the prediction")
    opened = opened_sides(replace(inputs, truth=truth, pred=pred), ROLES.formats)
    _refuse_swapped(opened.truth, opened.pred)
    check_plain_lines(opened, may_split=True)
    examples = read_texts(opened, ROLES)
    if isinstance(opened.pred, TableReader) and examples.pred and "pred_column" not in inputs.keywords:
        _warn_of_other_texts(opened.pred, examples.pred)
    answers = examples.truth._replace(values=list(map(_texts_of, examples.truth.values)))
    missing = np.zeros(len(answers.values), bool)
    if examples.missing is not None and len(examples.missing):
        missing[examples.missing] = True
        examples = _completed(examples, missing)
    texts = segments_of(examples._replace(truth=answers), several=True)
    yield Questions(
        size=texts.size,
        ids=texts.ids,
        columns=texts.columns,
        reading=texts.reading,
        texts=texts,
        missing=missing,
        squad2=getattr(getattr(opened.truth, "source", None), "is_second_version", False),
    )


def _as_table(source: Any, name: str) -> Any:
    if is_squad(source):
        return TableReader(_SquadDocument(source, name), name)
    is_named = any(folded(str(column)) in (*_ANSWERS, *_PREDICTIONS) for column in frame_columns(source))
    return open_table(source, name) if is_named and is_table(source) else source


def _refuse_swapped(truth: object, pred: object) -> None:
    if not isinstance(pred, TableReader) or not pred.find("answers") or pred.find(*_PREDICTIONS):
        return
    if not (isinstance(truth, TableReader) and truth.find("answers")):
        raise swapped(f"{pred.name} has the questions' answers, and the other side does not")


def _texts_of(answers: Any) -> Any:
    """Takes "a", ["a"], {"text": ["a"]} and [{"text": "a"}]. `segments_of` refuses what is not text."""
    if isinstance(answers, Mapping):
        answers = answers.get("text", answers)
    if getattr(answers, "ndim", 0):
        answers = answers.tolist()
    if not isinstance(answers, list | tuple):
        return answers
    return [each.get("text", each) if isinstance(each, Mapping) else each for each in answers] or [""]


def _warn_of_other_texts(table: TableReader, pred: Values) -> None:
    """A key called "answer" is as often the truth as the prediction."""
    if not pred.names or folded(pred.names[0]) not in _PLAIN or table.source.is_fixed:
        return
    known = (*_NOT_PREDICTIONS, *ROLES.pred.usual)
    if others := [name for name in other_texts(table, pred.names) if folded(name) not in known]:
        warn(
            f"The prediction of {table.name} is read from {quoted(pred.names[0])}, not from "
            f"{listing(others)}. Choose with --pred."
        )


def _completed(examples: Examples, missing: Array) -> Examples:
    """With the empty text for each question that has no prediction."""
    pred, ids = examples.pred, examples.ids
    assert pred is not None
    for name, column in examples.columns.items():
        if len(column) < len(missing):
            raise InputError(
                f"Only the predictions have {quoted(name)}, and some questions have no prediction."
            )
    which = "" if ids is None else f": {some_ids(ids, np.flatnonzero(missing))}"
    warn(f"{missing.sum():,} of {len(missing):,} questions have no prediction, and score 0{which}.")
    given, rows = iter(pred.values), np.cumsum(~missing) - 1
    texts = ["" if absent else next(given) for absent in missing.tolist()]
    return examples._replace(pred=Values(texts, lambda index: pred.place(int(rows[index]))))
