"""Target ids, logits and log-probabilities from .npy and JSON Lines files."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaeda.core.arrays import not_text
from jaeda.core.errors import InputError, warn
from jaeda.core.inputs import Inputs
from jaeda.core.rows import Array, Coded
from jaeda.io.files import suffix_of
from jaeda.io.tables import read_array
from jaeda.text._pairing import as_ids, columns_of, in_order_of, without_repeats
from jaeda.text._sides import Side, read_records, usual_key

_TARGET_KEYS = ("target_ids", "labels")
_SCORE_KEYS = ("logprobs", "log_probs", "token_logprobs", "logits")
_BYTE_KEYS = ("byte_counts", "byte_count", "bytes")


@dataclass(frozen=True)
class Sources:
    """What was given, with files read and paired but their numbers not yet checked."""

    targets: Any
    scores: Any
    byte_counts: Any
    file: Side | None = None
    """The JSON Lines file that the scores came from."""

    ids: "Array | Coded | None" = None
    columns: Mapping[str, Any] | None = None


def read_sources(inputs: Inputs) -> Sources:
    given = inputs.keywords
    truth = _read(inputs.truth, given.get("id_column"))
    pred = _read(inputs.pred, given.get("id_column"))
    byte_counts = given.get("byte_counts")
    if isinstance(truth, Side) and pred is None:
        pred = truth = without_repeats(truth)
    elif isinstance(truth, Side) and isinstance(pred, Side):
        _check_roles(truth, pred, given.get("pred_column"))
        truth = without_repeats(truth)
        pred = in_order_of(truth, pred)
    elif pred is None and isinstance(inputs.truth, Path):
        truth, pred = None, truth
    sides = [side for side in (truth, pred) if isinstance(side, Side)]
    if isinstance(byte_counts, str) and not sides:
        raise InputError(
            "byte_counts names a key, but there is no JSON Lines file. Give the counts themselves."
        )
    if not sides:
        return Sources(truth, pred, byte_counts)
    if len(sides) == 1 and sides[0].ids and len(set(map(str, sides[0].ids))) < len(sides[0].ids):
        raise InputError(f"{sides[0].name} repeats an id, so it cannot be paired in order with an array.")
    if isinstance(byte_counts, str):
        byte_counts = columns_of([byte_counts], sides[0], sides[-1])[byte_counts]
    elif byte_counts is None:
        byte_counts = _byte_counts(sides)
    file = pred if isinstance(pred, Side) else None
    if isinstance(truth, Side):
        key = given.get("truth_column") or usual_key(truth, _TARGET_KEYS)
        truth = truth.column(key) if key else None
    if file:
        pred = file.column(
            given.get("pred_column") or usual_key(file, _SCORE_KEYS) or "logprobs",
            " Name the key with --pred.",
        )
    ids = None if sides[0].ids is None else as_ids(sides[0].ids)
    return Sources(truth, pred, byte_counts, file, ids, columns_of(inputs.columns, sides[0], sides[-1]))


def _read(source: Any, id_key: str | None) -> Any:
    if not isinstance(source, Path):
        return source
    return read_array(source, mapped=True) if suffix_of(source) == ".npy" else read_records(source, id_key)


def _check_roles(truth: Side, pred: Side, score_key: str | None) -> None:
    keys = [score_key] if score_key else _SCORE_KEYS
    if truth.name == pred.name or not (key := usual_key(truth, keys)):
        return
    if not usual_key(pred, keys):
        raise InputError(
            f"The files seem swapped: {truth.name} has {key}, and {pred.name} does not. "
            "The truth comes first."
        )
    warn(
        f"{truth.name} is the truth here, so its own {key} are not scored. "
        "To compare with them, also give it as a prediction."
    )


def _byte_counts(sides: Sequence[Side]) -> list[Any] | None:
    for side in sides:
        if key := usual_key(side, _BYTE_KEYS):
            return side.column(key)
        if usual_key(side, ["text"]):
            return _text_lengths(side)
    return None


def _text_lengths(side: Side) -> list[int]:
    texts = side.column("text")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise not_text(text, side.name, side.place(index))
    if not all(unicodedata.is_normalized("NFC", text) for text in texts):
        warn(
            f"Some texts of {side.name} are not in Unicode's composed form (NFC). "
            "Their bytes count as written, so bits_per_byte differs from that of composed text."
        )
    return [len(text.encode()) for text in texts]
