"""The nested JSON of SQuAD 1.1 and 2.0, KorQuAD 1.0 and their relatives."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from jaeda.core.errors import InputError

_FIRST_VERSIONS = ("1", "1.0", "1.1")


def is_squad(value: object) -> bool:
    articles = value.get("data") if isinstance(value, Mapping) else None
    return isinstance(articles, list) and all(isinstance(article, Mapping) for article in articles)


def squad_questions(document: Mapping[str, Any], name: str) -> list[Mapping[str, Any]]:
    """The questions, each with the title of its article, and whether it is answerable."""

    def listed(holder: object, key: str, place: str) -> list[Any]:
        if not isinstance(found := holder.get(key) if isinstance(holder, Mapping) else None, list):
            raise InputError(f'{name}: {place} has no list "{key}", as SQuAD and KorQuAD 1.0 have.')
        return found

    questions: list[Mapping[str, Any]] = []
    for i, article in enumerate(document["data"]):
        if "answers" in article:  # The flat form that `datasets` reads.
            questions.append(article)
            continue
        for j, paragraph in enumerate(listed(article, "paragraphs", f"data[{i}]")):
            place = f"data[{i}].paragraphs[{j}]"
            for k, question in enumerate(listed(paragraph, "qas", place)):
                answerable = bool(listed(question, "answers", f"{place}.qas[{k}]"))
                if "guid" in question:  # KLUE's name for the id.
                    question = {"id": question["guid"], **question}
                questions.append(
                    {"title": article.get("title", f"data[{i}]"), "answerable": answerable, **question}
                )
    return list(map(_with_an_answer, questions)) if _version(document) in _FIRST_VERSIONS else questions


def _with_an_answer(question: Mapping[str, Any]) -> Mapping[str, Any]:
    """An empty text means "no answer" only from SQuAD 2.0 on. Before, it is an answer, as a blank is."""
    answers = question["answers"]
    texts = answers.get("text") if isinstance(answers, Mapping) else answers
    only_empty = (
        isinstance(texts, list)
        and len(texts) > 0
        and all((each.get("text") if isinstance(each, Mapping) else each) == "" for each in texts)
    )
    return {**question, "answers": [" "]} if only_empty else question


def _version(document: Mapping[str, Any]) -> str:
    """KorQuAD 1.0 declares itself as "KorQuAD_v1.0_dev"."""
    found = re.fullmatch(r"(?:korquad_)?v?([0-9.]+)(?:_\w+)?", str(document.get("version", "")).lower())
    return found[1] if found else ""


def follows_squad2(document: Mapping[str, Any], questions: Sequence[Mapping[str, Any]]) -> bool:
    return _version(document) in ("2", "2.0") or any("is_impossible" in question for question in questions)
