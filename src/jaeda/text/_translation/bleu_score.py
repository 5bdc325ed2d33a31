from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from jaeda._kernels.translation import HIGHEST_ORDER
from jaeda.core.additive import additive, share
from jaeda.core.errors import InputError
from jaeda.core.measure import Measure, Sums
from jaeda.core.options import Help
from jaeda.core.rows import Array, Rows
from jaeda.text._mecab import VERSION
from jaeda.text._options import Lowercase
from jaeda.text._references import references_per_unit
from jaeda.text._translation.counts import BleuCounts, brevity_penalty
from jaeda.text._translation.task import TASK
from jaeda.text._translation.tokenizers import Tokenize, Tokenizer

__all__ = ["bleu", "sentence_bleu"]

SmoothMethod = Literal["exp", "floor", "add-k", "none"]

USUAL_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}


class Smoothing(NamedTuple):
    """What an order without matches counts as. The orders are on the last axis of the counts."""

    method: str
    value: float

    @classmethod
    def of(cls, method: str, value: float | None) -> "Smoothing":
        if value is None:
            return cls(method, USUAL_SMOOTH_VALUES.get(method, 0.0))
        if method not in USUAL_SMOOTH_VALUES:
            raise InputError(f"smooth_value goes with smooth_method floor or add-k, not {method}.")
        if method == "floor" and value > 1:
            raise InputError(f"The floor stands for less than one match: smooth_value cannot be {value:g}.")
        return cls(method, value)

    def __str__(self) -> str:
        return self.method + f"[{self.value:.2f}]" * (self.method in USUAL_SMOOTH_VALUES)

    def applied(self, matches: Array, ngrams: Array) -> tuple[Array, Array]:
        if self.method == "add-k":
            added = self.value * (np.arange(matches.shape[-1]) > 0)
            return matches + added, ngrams + added
        stand_in = 0.5 ** np.cumsum(matches == 0, axis=-1) if self.method == "exp" else self.value
        return np.where(matches > 0, matches, stand_in), ngrams

    def mean_precision(self, matches: Array, ngrams: Array, effective_order: bool) -> Array:
        """The geometric mean, from 0 to 100. Nothing is smoothed where nothing matches."""
        scale = 100 * matches.any(axis=-1)
        matches, ngrams = self.applied(matches, ngrams)
        precisions = share(matches, ngrams, 1.0 if effective_order else 0.0)
        orders = np.maximum((ngrams > 0).sum(axis=-1), 1) if effective_order else ngrams.shape[-1]
        with np.errstate(divide="ignore"):
            mean: Array = scale * np.exp(np.log(precisions).sum(axis=-1) / orders)
        return mean


@TASK.metric(
    bounds=(0, 100),
    better="higher",
    formula=(
        "100 × BP × (p₁ × … × p_N)^(1 ÷ N) over the corpus, where pₙ = matched n-grams ÷ hypothesis "
        "n-grams, none matched more often than one reference has it, N = 4, and the brevity penalty BP = "
        "min(1, exp(1 − reference words ÷ hypothesis words))"
    ),
    use="To compare with published results. Scores with different tokenisers or references do not compare.",
    reference="sacreBLEU",
)
def bleu(
    *,
    tokenize: Tokenize = "13a",
    lowercase: Lowercase = False,
    smooth_method: Annotated[SmoothMethod, Help("What an n-gram order without matches counts as.")] = "exp",
    smooth_value: Annotated[
        float | None, Help("The floor (default 0.1), or add-k's k (default 1).", at_least=0)
    ] = None,
    max_ngram_order: Annotated[int, Help("The longest n-gram.", at_least=1, at_most=HIGHEST_ORDER)] = 4,
    effective_order: Annotated[
        bool, Help("Leave out the orders that the hypotheses are too short for.")
    ] = False,
) -> Measure:
    """The share of the hypotheses' word n-grams that the references have, with a penalty for brevity.

    A segment's own score is its `sentence_bleu`, which always uses the effective order.
    """
    smoothing = Smoothing.of(smooth_method, smooth_value)

    def score(effective: bool, counts: Sums | Rows) -> Array:
        matches, ngrams = counts["matches"], counts["hypothesis_ngrams"]
        penalty = brevity_penalty(ngrams[..., 0], counts["reference_length"])
        return penalty * smoothing.mean_precision(matches, ngrams, effective)

    def facts(rows: Rows) -> dict[str, object]:
        return {
            "nrefs": references_per_unit(rows),
            "case": "lc" if lowercase else "mixed",
            "eff": "yes" if effective_order else "no",
            "tok": rows.facts.get(VERSION, tokenize),
            "smooth": str(smoothing),
        }

    counts = BleuCounts(tokenize, lowercase, max_ngram_order)
    of_corpus = partial(score, effective_order)
    return additive(counts, of_corpus, of_totals=of_corpus, per_unit=partial(score, True), facts=facts)


def sentence_bleu(
    reference: str | Sequence[str],
    hypothesis: str,
    *,
    tokenize: Tokenizer = "13a",
    lowercase: bool = False,
    smooth_method: SmoothMethod = "exp",
    smooth_value: float | None = None,
    max_ngram_order: int = 4,
    effective_order: bool = True,
) -> float:
    """The BLEU of one hypothesis against its reference, or a list of them, as sacreBLEU's `sentence_bleu`.

    For many sentences, `jaeda.evaluate("translation", ...).per_unit("bleu")` is much faster.
    """
    score: float = bleu(
        [reference],
        [hypothesis],
        tokenize=tokenize,
        lowercase=lowercase,
        smooth_method=smooth_method,
        smooth_value=smooth_value,
        max_ngram_order=max_ngram_order,
        effective_order=effective_order,
    )
    return score
