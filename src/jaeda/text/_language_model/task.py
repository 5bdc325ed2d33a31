"""The task `language-model`."""

from jaeda.core.additive import Totals
from jaeda.core.details import Detail, Table
from jaeda.core.inputs import Keyword
from jaeda.core.metric import Scored
from jaeda.core.task import DefaultMetrics, Task
from jaeda.text._keywords import key_keywords
from jaeda.text._language_model.intake import Sequences, intake


def _default_metrics(batch: Sequences) -> DefaultMetrics:
    return ("perplexity", "cross_entropy", *(() if batch.byte_counts is None else ("bits_per_byte",)))


def _details(scored: Scored) -> dict[str, Detail]:
    rows = scored[0][1]
    totals = Totals(rows, None)
    counts = {"sequences": totals.units, "tokens": totals["tokens"]}
    if "byte_counts" in rows:
        counts["bytes"] = totals["byte_counts"]
    return {
        "scored": Table("What was scored", {"what": list(counts), "count": list(map(int, counts.values()))})
    }


TASK = Task(
    "language-model",
    summary="How well a language model predicts text, from its logits or its tokens' log-probabilities.",
    unit="sequence",
    files='JSON Lines with "logprobs", alone or after a file of texts; or target ids and logits as .npy.',
    intake=intake,
    default_metrics=_default_metrics,
    keywords=(
        Keyword(
            "byte_counts",
            "The length in UTF-8 of the text that each sequence's scored tokens spell.",
            "column",
        ),
        *key_keywords("target_ids", "logprobs"),
    ),
    details=_details,
)
