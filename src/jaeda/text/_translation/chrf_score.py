from collections.abc import Sequence
from typing import Annotated

from jaeda._kernels.translation import HIGHEST_ORDER
from jaeda.core.additive import Totals, additive
from jaeda.core.errors import InputError
from jaeda.core.measure import Measure
from jaeda.core.options import Help
from jaeda.core.rows import Array, Rows
from jaeda.text._options import Lowercase
from jaeda.text._references import references_per_unit
from jaeda.text._translation.counts import ChrfCounts
from jaeda.text._translation.task import TASK

__all__ = ["chrf", "sentence_chrf"]


@TASK.metric(
    bounds=(0, 100),
    better="higher",
    formula=(
        "100 × (1 + β²) P R ÷ (β² P + R), where β = 2, and P and R are the means over n = 1 to 6 of "
        "shared character n-grams ÷ the hypotheses' n-grams, and ÷ the references' n-grams"
    ),
    use="For any language, above all one with rich morphology or without spaces: it needs no tokeniser.",
    reference="sacreBLEU",
)
def chrf(
    *,
    char_order: Annotated[int, Help("The longest character n-gram.", at_least=0, at_most=HIGHEST_ORDER)] = 6,
    word_order: Annotated[
        int, Help("The longest word n-gram; 2 gives chrF++.", at_least=0, at_most=HIGHEST_ORDER)
    ] = 0,
    beta: Annotated[
        float, Help("How many times more recall counts than precision.", at_least=0, at_most=1000)
    ] = 2.0,
    lowercase: Lowercase = False,
    whitespace: Annotated[bool, Help("Keep white space in character n-grams.")] = False,
    eps_smoothing: Annotated[
        bool, Help("Average the orders' F-scores, as chrF++.py, NLTK and Moses do.")
    ] = False,
) -> Measure:
    """The F-score of character n-grams; with `word_order=2` of word n-grams too, which is chrF++.

    Each segment is counted against the reference that gives it the best score.
    """
    if not char_order + word_order:
        raise InputError("chrf needs a char_order or a word_order above 0.")
    counts = ChrfCounts(char_order, word_order, beta, lowercase, whitespace, eps_smoothing)

    def score(totals: Totals) -> Array:
        return counts.score(totals["hypothesis_ngrams"], totals["reference_ngrams"], totals["matches"])

    def facts(rows: Rows) -> dict[str, object]:
        return {
            "nrefs": references_per_unit(rows),
            "case": "lc" if lowercase else "mixed",
            "eff": "no" if eps_smoothing else "yes",
            "nc": char_order,
            "nw": word_order,
            "space": "yes" if whitespace else "no",
        }

    return additive(counts, score, facts=facts)


def sentence_chrf(
    reference: str | Sequence[str],
    hypothesis: str,
    *,
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2.0,
    lowercase: bool = False,
    whitespace: bool = False,
    eps_smoothing: bool = False,
) -> float:
    """The chrF of one hypothesis against its reference, or a list of them."""
    score: float = chrf(
        [reference],
        [hypothesis],
        char_order=char_order,
        word_order=word_order,
        beta=beta,
        lowercase=lowercase,
        whitespace=whitespace,
        eps_smoothing=eps_smoothing,
    )
    return score
