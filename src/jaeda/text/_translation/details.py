"""The counts that BLEU and chrF are made of."""

from typing import Any

import numpy as np

from jaeda.core.additive import Totals
from jaeda.core.details import Detail, Table
from jaeda.core.metric import Scored
from jaeda.text._references import share
from jaeda.text._translation.counts import BleuCounts, ChrfCounts, brevity_penalty


def details(scored: Scored) -> dict[str, Detail]:
    """Of the first BLEU and the first chrF."""
    tables: dict[str, Detail] = {}
    for metric, rows in scored:
        counts, totals = metric.measure.statistic, Totals(rows, None)
        if isinstance(counts, BleuCounts) and "bleu_ngrams" not in tables:
            tables |= _of_bleu(metric.spec, totals)
        elif isinstance(counts, ChrfCounts) and "chrf_ngrams" not in tables:
            tables["chrf_ngrams"] = _of_chrf(metric.spec, counts, totals)
    return tables


def _of_bleu(spec: str, totals: Totals) -> dict[str, Table]:
    matches, ngrams = totals["matches"], totals["hypothesis_ngrams"]
    length, reference_length = ngrams[:1], np.array([totals["reference_length"]])
    by_order = {
        "order": np.arange(1, len(matches) + 1),
        "precision": 100 * share(matches, ngrams),
        "matches": matches.astype(np.int64),
        "ngrams": ngrams.astype(np.int64),
    }
    lengths: dict[str, Any] = {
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


def _of_chrf(spec: str, counts: ChrfCounts, totals: Totals) -> Table:
    kinds = (("character", counts.char_order), ("word", counts.word_order))
    columns: dict[str, Any] = {
        "order": [f"{kind} {n}" for kind, order in kinds for n in range(1, order + 1)],
        "precision": 100 * share(totals["matches"], totals["hypothesis_ngrams"]),
        "recall": 100 * share(totals["matches"], totals["reference_ngrams"]),
    }
    return Table(f"N-gram precision and recall of {spec}", columns, "recall")
