"""Each sequence's loss in nats, and its number of scored tokens."""

from dataclasses import dataclass

import numpy as np

from jaeda._kernels.language_model import token_losses
from jaeda.core.additive import Summed
from jaeda.core.errors import InputError
from jaeda.core.progress import track
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map, spans
from jaeda.text._language_model.intake import PADDING, Sequences

_LOGITS_A_CALL = 1 << 22
_CALLS_A_TURN = 256
_ROUNDING = 1e-4
"""How far above 0 a log-probability may be."""


@dataclass(frozen=True)
class Losses(Summed):
    ignore_index: int

    def extract(self, batch: Sequences) -> Rows:
        if self.ignore_index != PADDING and not batch.has_targets:
            raise InputError("ignore_index needs target ids as the truth.")
        scored = (batch.targets != PADDING) & (batch.targets != self.ignore_index)
        _require_ids(batch, scored)
        if batch.logprobs is None:
            losses = _from_logits(batch, np.where(scored, batch.targets, -1))
        else:
            losses = _from_logprobs(batch, np.where(scored, batch.logprobs, 0.0))
        owners = np.repeat(np.arange(batch.size), np.diff(batch.offsets))
        columns = {
            "nats": np.bincount(owners, losses, batch.size).astype(np.float64),
            "tokens": np.bincount(owners[scored], minlength=batch.size),
        }
        if batch.byte_counts is not None:
            columns["byte_counts"] = batch.byte_counts
        return Rows(batch.size, columns)


def _require_ids(batch: Sequences, scored: Array) -> None:
    vocabulary = batch.logits[0].shape[2] if batch.logits else np.inf
    if (odd := scored & ((batch.targets < 0) | (batch.targets >= vocabulary))).any():
        token = int(odd.argmax())
        fault = "negative" if batch.targets[token] < 0 else f"outside the vocabulary of {vocabulary:,}"
        raise InputError(
            f"The target id {batch.targets[token]} at {batch.place(token)} is {fault}. "
            f"Padding is {PADDING}, or the id that ignore_index names."
        )


def _from_logits(batch: Sequences, targets: Array) -> Array:
    losses = np.zeros(len(targets))
    calls, start = [], 0
    for block in batch.logits:
        sequences, length, vocabulary = block.shape
        own = slice(start, start := start + sequences * length)
        for span in spans(sequences * length, _LOGITS_A_CALL // vocabulary + 1):
            calls.append((block, targets[own], losses[own], span.start, span.stop))
    for turn in track(spans(len(calls), _CALLS_A_TURN), "Logits"):
        parallel_map(lambda call: token_losses(*call), calls[turn])
    if (odd := np.isnan(losses)).any():
        raise InputError(f"The logits at {batch.place(int(odd.argmax()))} have NaN or +inf, or are all -inf.")
    return losses


def _from_logprobs(batch: Sequences, logprobs: Array) -> Array:
    if (odd := ~(logprobs <= _ROUNDING)).any():
        token = int(odd.argmax())
        if np.isnan(logprobs[token]):
            raise InputError(f"The prediction has NaN or a null at {batch.place(token)}.")
        raise InputError(
            f"The log-probability at {batch.place(token)} is {logprobs[token]:g}, above 0. "
            "Negate losses, and take the natural logarithm of probabilities. "
            "Logits need target ids, and one axis more than those have."
        )
    return np.maximum(-logprobs, 0.0)
