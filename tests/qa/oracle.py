"""The rules of the SQuAD and KorQuAD scripts, a character at a time."""

import string
from itertools import groupby


def words(answer, lang):
    if lang == "ko":
        answer = "".join(" " if letter in "'\"《》<>〈〉()‘’" else letter for letter in answer)
    answer = "".join(letter for letter in answer.lower() if letter not in string.punctuation)
    if lang == "en":
        runs = ("".join(run) for _, run in groupby(answer, str.isalnum))
        answer = "".join(" " if run in ("a", "an", "the") else run for run in runs)
    return answer.split()


def overlap(answer, prediction, lang):
    wanted, given = (words(side, lang) for side in (answer, prediction))
    if lang == "ko":
        wanted, given = list("".join(wanted)), list("".join(given))
    shared = sum(min(wanted.count(token), given.count(token)) for token in set(wanted))
    if not shared:
        return 0, 0, 0
    precision, recall = shared / len(given), shared / len(wanted)
    return round(2 * precision * recall / (precision + recall), 13), precision, recall


def scores(answers, prediction, lang, script):
    """Exact match, F1, precision and recall."""
    if script == "v2":
        answers = [answer for answer in answers if words(answer, lang)]
        if not answers:
            return [not words(prediction, lang)] * 4
    exact = any(words(answer, lang) == words(prediction, lang) for answer in answers)
    return [exact, *max((overlap(answer, prediction, lang) for answer in answers), key=lambda each: each[0])]
