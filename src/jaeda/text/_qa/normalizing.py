"""What the SQuAD and KorQuAD scripts make of an answer, and where that misleads."""

import re
import string
import unicodedata
from collections.abc import Sequence

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_KOREAN_MARKS = str.maketrans(dict.fromkeys("'\"《》<>〈〉()‘’", " "))
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NUMBER = re.compile(r"(?:(?<![\w-])-\$?)?(?:(?<![\w.])\.)?\d+")
_PUNCTUATED_NUMBER = re.compile(rf"[{re.escape(string.punctuation)}]\d")


def words(text: str, lang: str) -> list[str]:
    if lang == "ko":
        return text.translate(_KOREAN_MARKS).lower().translate(_PUNCTUATION).split()
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def confuses_numbers(answers: Sequence[str], prediction: str, lang: str) -> bool:
    """True if a word matches only because its number lost a sign, a point or the like, as -5 matches 5."""
    if not _PUNCTUATED_NUMBER.search(" ".join([prediction, *answers])):
        return False
    wanted, given = _numbers_by_word(" ".join(answers), lang), _numbers_by_word(prediction, lang)
    return any(wanted[word].isdisjoint(given[word]) for word in wanted.keys() & given.keys())


def _numbers_by_word(text: str, lang: str) -> dict[str, set[tuple[str, ...]]]:
    found: dict[str, set[tuple[str, ...]]] = {}
    for word in _THOUSANDS_COMMA.sub("", text).split():
        found.setdefault("".join(words(word, lang)), set()).add(tuple(_NUMBER.findall(word)))
    return found


def differs_only_in_form(answers: Sequence[str], prediction: str, lang: str) -> bool:
    """The scripts take decomposed or full-width letters for other letters."""
    if unicodedata.is_normalized("NFKC", " ".join([prediction, *answers])):
        return False
    given, *wanted = (words(unicodedata.normalize("NFKC", text), lang) for text in (prediction, *answers))
    return bool(given) and given in wanted
