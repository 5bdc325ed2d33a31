"""Which target a position's logits predict: its own, or in a causal model the next."""

import numpy as np

from jaeda.core.errors import warn
from jaeda.core.rows import Array
from jaeda.text._language_model.intake import Sequences
from jaeda.text._language_model.tensors import as_float64

SKIPPED = -1

_FEWEST_TOKENS, _MOST_TOKENS = 8, 128
_NATS = 2.0
"""A trained model is several nats surer of the right token than of its neighbour."""


def shifted(batch: Sequences, targets: Array, step: int) -> Array:
    """Each position's next target within its sequence, or with a step of -1 the one before."""
    moved = np.roll(targets, -step)
    bounds = batch.offsets[[0, -1]] if batch.is_flat else batch.offsets
    filled = np.diff(bounds) > 0
    moved[bounds[1:][filled] - 1 if step > 0 else bounds[:-1][filled]] = SKIPPED
    return moved


def warn_if_misaligned(batch: Sequences, targets: Array, losses: Array, was_shifted: bool) -> None:
    """If the other alignment would do clearly better, and better than chance, on a sample of tokens."""
    others = shifted(batch, targets, -1 if was_shifted else 1)
    tokens = np.flatnonzero((targets != SKIPPED) & (others != SKIPPED) & (targets != others))
    if len(tokens) < _FEWEST_TOKENS or losses[tokens].mean() < _NATS:
        return
    tokens = tokens[:: len(tokens) // _MOST_TOKENS + 1]
    with np.errstate(invalid="ignore"):  # A masked word's logit is -inf.
        gains = _logits_at(batch, tokens, others) - _logits_at(batch, tokens, targets)
        is_clear = gains.mean() > max(_NATS, 2.5 * gains.std(ddof=1) / np.sqrt(len(gains)))
        if not is_clear or not (losses[tokens] - gains).mean() < np.log(batch.logits[0].shape[2]) - _NATS:
            return
    if was_shifted:
        warn(
            "The logits fit their targets far better without the shift. If they are aligned, leave out shift."
        )
    else:
        warn(
            "The logits look unshifted: they predict each next target far better than their own. "
            "For a causal model, pass shift=True (--shift)."
        )


def _logits_at(batch: Sequences, tokens: Array, ids: Array) -> Array:
    starts = np.cumsum([0, *(block.shape[0] * block.shape[1] for block in batch.logits)])
    owners = np.searchsorted(starts, tokens, "right") - 1
    picked = []
    for owner in np.unique(owners).tolist():
        block, own = batch.logits[owner], tokens[owners == owner]
        picked.append(as_float64(block[*np.divmod(own - starts[owner], block.shape[1]), ids[own]]))
    return np.concatenate(picked)
