"""Each segment's n-gram counts, and the scores that follow from counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from jaeda._kernels import translation as kernel
from jaeda.core.additive import Summed, Totals, share
from jaeda.core.details import Details, Table
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map
from jaeda.text import _mecab
from jaeda.text._references import first_best, reference_counts
from jaeda.text._segments import Segments
from jaeda.text._translation.tokenizers import (
    lowered,
    roles_of,
    warn_if_one_side_is_decomposed,
    warn_if_unsuited,
)

_EPSILON = 1e-16


@dataclass(frozen=True)
class BleuCounts(Summed[Segments]):
    tokenize: str
    lowercase: bool
    order: int

    truth_columns = ("references",)

    def extract(self, batch: Segments) -> Rows:
        warn_if_unsuited("BLEU", self.tokenize, batch)
        batch, tokenizer = batch.changed(lowered) if self.lowercase else batch, self.tokenize
        if tokenizer in _mecab.TOKENIZERS:
            batch, tokenizer = batch.changed(partial(_mecab.spaced, tokenizer)), "none"
        texts = batch.hypotheses, batch.references, batch.offsets
        roles = roles_of(tokenizer, batch.highest_code)
        counts = np.empty((1 + 2 * self.order, batch.size), np.int32)
        parallel_map(
            lambda span: kernel.count_bleu(*texts, span.start, span.stop, tokenizer, roles, counts),
            batch.spans(),
        )
        ngrams, matches = counts[1 : 1 + self.order].T, counts[1 + self.order :].T
        columns = {"reference_length": counts[0], "hypothesis_ngrams": ngrams, "matches": matches}
        return Rows(
            batch.size, columns | reference_counts(batch.offsets), _mecab.version_facts(self.tokenize)
        )

    def details(self, scored: Scored) -> Details:
        spec, totals = scored[0][0].spec, Totals(scored[0][1], None)
        matches, ngrams = totals["matches"], totals["hypothesis_ngrams"]
        length, reference_length = ngrams[:1], np.array([totals["reference_length"]])
        by_order = {
            "order": np.arange(1, len(matches) + 1),
            "precision": 100 * share(matches, ngrams),
            "matches": matches.astype(np.int64),
            "ngrams": ngrams.astype(np.int64),
        }
        lengths = {
            "metric": [spec],
            "brevity_penalty": brevity_penalty(length, reference_length),
            "ratio": share(length, reference_length, np.nan),
            "hypothesis_length": length.astype(np.int64),
            "reference_length": reference_length.astype(np.int64),
        }
        return {
            "bleu_ngrams": Table(f"N-gram precision of {spec}", by_order, "precision", "Before smoothing."),
            "bleu_length": Table("Length in tokens", lengths),
        }


def brevity_penalty(length: Array, reference_length: Array) -> Array:
    return np.where(length < reference_length, np.exp(1 - share(reference_length, length, np.inf)), 1.0)


@dataclass(frozen=True)
class ChrfCounts(Summed[Segments]):
    """The counts against each segment's best reference, which `beta` and `eps_smoothing` help to choose."""

    char_order: int
    word_order: int
    beta: float
    lowercase: bool
    whitespace: bool
    eps_smoothing: bool

    truth_columns = ("references",)

    def extract(self, batch: Segments) -> Rows:
        warn_if_one_side_is_decomposed(batch)
        batch = batch.changed(lowered) if self.lowercase else batch
        texts = batch.hypotheses, batch.references, batch.offsets
        options = self.char_order, self.whitespace
        counts = np.empty((3, self.char_order + self.word_order, len(batch.references)), np.int32)
        parallel_map(
            lambda span: kernel.count_chrf(*texts, span.start, span.stop, *options, counts), batch.spans()
        )
        if len(batch.references) > batch.size:
            counts = counts.take(first_best(self.score(*counts.transpose(0, 2, 1)), batch.offsets), axis=2)
        columns = {"hypothesis_ngrams": counts[0].T, "reference_ngrams": counts[1].T, "matches": counts[2].T}
        return Rows(batch.size, columns | reference_counts(batch.offsets))

    def details(self, scored: Scored) -> Details:
        spec, totals = scored[0][0].spec, Totals(scored[0][1], None)
        kinds = (("character", self.char_order), ("word", self.word_order))
        columns: dict[str, Sequence[str] | Array] = {
            "order": [f"{kind} {n}" for kind, order in kinds for n in range(1, order + 1)],
            "precision": 100 * share(totals["matches"], totals["hypothesis_ngrams"]),
            "recall": 100 * share(totals["matches"], totals["reference_ngrams"]),
        }
        return {"chrf_ngrams": Table(f"N-gram precision and recall of {spec}", columns, "recall")}

    def score(self, hypothesis: Array, reference: Array, matches: Array) -> Array:
        """The orders are on the last axis. The arithmetic is in sacreBLEU's order, which settles ties."""

        def f_score(precision: Array, recall: Array, otherwise: float) -> Array:
            factor = self.beta**2
            return share((1 + factor) * precision * recall, factor * precision + recall, otherwise)

        def total(values: Array) -> Array:
            return np.cumsum(values, axis=-1)[..., -1]

        if self.eps_smoothing:
            scores = f_score(
                share(matches, hypothesis, _EPSILON), share(matches, reference, _EPSILON), _EPSILON
            )
            return np.asarray(100 * total(scores) / (self.char_order + self.word_order))
        orders = ((hypothesis > 0) & (reference > 0)).sum(axis=-1)
        precision, recall = (share(total(share(matches, side)), orders) for side in (hypothesis, reference))
        return np.asarray(100 * f_score(precision, recall, 0.0))
