"""METEOR, as NLTK computes it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from typing import Annotated, TypeAlias

import numpy as np

from jaeda._kernels.translation import count_meteor, stemmed
from jaeda.core.additive import Summed, ratio, share
from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.progress import track
from jaeda.core.rows import Array, Rows
from jaeda.text import _mecab
from jaeda.text._references import reference_counts, references_per_unit, texts_and_pairs
from jaeda.text._segments import Segments
from jaeda.text._translation.task import TASK
from jaeda.text._translation.tokenizers import Tokenize, lowered, tokenized, warn_if_unsuited

__all__ = ["meteor"]

_Synonyms: TypeAlias = Callable[[str], set[str]]

_WORDNET = "WordNet's version"
_CHARACTERS_A_SPAN = 4_000_000


@dataclass(frozen=True)
class MeteorScores(Summed[Segments]):
    """Each segment's score against its best reference."""

    tokenize: str
    synonyms: bool
    wordnet: str | None
    alpha: float
    beta: float
    gamma: float

    truth_columns = ("references",)

    def extract(self, batch: Segments) -> Rows:
        warn_if_unsuited("METEOR", self.tokenize, batch)
        facts, synonyms = _mecab.version_facts(self.tokenize), None
        if self.synonyms:
            from jaeda.text._translation.wordnet import find_wordnet

            wordnet = find_wordnet(self.wordnet)
            facts[_WORDNET], synonyms = wordnet.version, cache(wordnet.synonyms)
        scores = [
            self._scores(batch, span, synonyms) for span in track(batch.spans(_CHARACTERS_A_SPAN), "METEOR")
        ]
        best = np.maximum.reduceat(np.concatenate(scores), batch.offsets[:-1])
        return Rows(batch.size, {"score": best, **reference_counts(batch.offsets)}, facts)

    def _scores(self, batch: Segments, units: slice, synonyms: _Synonyms | None) -> Array:
        """One for each reference."""
        texts, pairs = texts_and_pairs(batch, units)
        words = [text.split() for text in lowered(tokenized(self.tokenize, batch.highest_code, texts))]
        numbers = _numbered(chain.from_iterable(words))
        numbered = _lists([map(numbers.__getitem__, text) for text in words], map(len, words))
        matches, chunks = count_meteor(*numbered, pairs, *_stages(list(numbers), synonyms))
        ours, theirs = np.diff(numbered[1])[pairs]
        mean = share(matches, self.alpha * theirs + (1 - self.alpha) * ours)
        scores: Array = mean * (1 - self.gamma * share(chunks, matches) ** self.beta)
        return scores


def _stages(words: Sequence[str], synonyms: _Synonyms | None) -> tuple[Array, Array, Array]:
    """Each word's key and the keys that it accepts, by stage: itself, its stem, that stem's synonyms."""
    stems = list(map(stemmed, words))
    numbers = _numbered(stems)
    keys = [list(range(len(words))), [numbers[stem] for stem in stems]]
    accepted = [[key] for stage in keys for key in stage]
    if synonyms:
        keys.append(keys[1])
        accepted += [[numbers[word] for word in synonyms(stem) if word in numbers] for stem in stems]
    return np.array(keys, np.int32), *_lists(accepted, map(len, accepted))


def _numbered(words: Iterable[str]) -> dict[str, int]:
    return dict(zip(dict.fromkeys(words), count()))


def _lists(lists: Iterable[Iterable[int]], lengths: Iterable[int]) -> tuple[Array, Array]:
    """The numbers end to end, and each list's offset."""
    return np.fromiter(chain.from_iterable(lists), np.int32), np.cumsum([0, *lengths])


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula=(
        "The mean of P R ÷ (α P + (1 − α) R) × (1 − γ (chunks ÷ matches)^β), where P = matches ÷ "
        "hypothesis words, R = matches ÷ reference words, a chunk is a run of matches that is unbroken in "
        "both texts, α = 0.9, β = 3 and γ = 0.5"
    ),
    use="For English, to credit inflections and synonyms. Meteor 1.5, the Java tool, gives other scores.",
    reference="NLTK",
)
def meteor(
    *,
    tokenize: Tokenize = "13a",
    synonyms: Annotated[bool, Help("Match synonyms too, which needs WordNet.")] = True,
    wordnet: Annotated[str | None, Help("WordNet's folder. Default: NLTK's data.")] = None,
    alpha: Annotated[float, Help("The weight of recall against precision.", at_least=0, at_most=1)] = 0.9,
    beta: Annotated[float, Help("The power in METEOR's penalty for broken order.", at_least=0)] = 3.0,
    gamma: Annotated[float, Help("The largest penalty for broken order.", at_least=0, at_most=1)] = 0.5,
) -> Measure:
    """The F-score of words that match by spelling, stem or meaning, less a penalty for broken order."""
    if wordnet and not synonyms:
        raise InputError("wordnet is of no use with synonyms=false.")

    def facts(rows: Rows) -> dict[str, object]:
        known = {"tok": rows.facts.get(_mecab.VERSION), "wordnet": rows.facts.get(_WORDNET)}
        return {"nrefs": references_per_unit(rows), **{name: fact for name, fact in known.items() if fact}}

    return ratio(MeteorScores(tokenize, synonyms, wordnet, alpha, beta, gamma), "score", facts=facts)
