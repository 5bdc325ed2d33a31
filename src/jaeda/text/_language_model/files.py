"""Target ids, logits and log-probabilities from .npy files, JSON Lines and records."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaeda.core.arrays import not_text
from jaeda.core.errors import InputError, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.core.rows import Array, Coded
from jaeda.io.arrays import read_array
from jaeda.io.open import read_record_lines, suffix_of
from jaeda.text._keywords import refuse_unused_keys
from jaeda.text._pairing import as_ids, columns_of, in_order_of, swapped, without_repeats
from jaeda.text._sides import Side, as_records, frame_records, read_records, usual_key

_TARGET_KEYS = ("target_ids", "targets", "labels")
_SCORE_KEYS = ("logprobs", "log_probs", "token_logprobs", "logits")
_BYTE_KEYS = ("byte_counts", "byte_count", "bytes")


@dataclass(frozen=True)
class Sources:
    """What was given, with files read and paired but their numbers not yet checked."""

    targets: Any
    scores: Any
    byte_counts: Any
    file: Side | None = None
    """The records that the scores came from."""

    ids: "Array | Coded | None" = None
    columns: Mapping[str, Any] | None = None


def read_sources(inputs: Inputs) -> Sources:
    given = inputs.keywords
    truth = _read(inputs.truth, "the truth", given)
    pred = _read(inputs.pred, "the prediction", given)
    refuse_unused_keys(given, isinstance(truth, Side), isinstance(truth if pred is None else pred, Side))
    byte_counts = given.get("byte_counts")
    if isinstance(truth, Side) and pred is None:
        pred = truth = without_repeats(truth)
    elif isinstance(truth, Side) and isinstance(pred, Side):
        _check_roles(truth, pred, given.get("pred_column"))
        truth = without_repeats(truth)
        pred = in_order_of(truth, pred)
    sides = [side for side in (truth, pred) if isinstance(side, Side)]
    if isinstance(byte_counts, Path):
        byte_counts = _read_counts(byte_counts)
    elif isinstance(byte_counts, str) and not any(side.has(byte_counts) for side in sides):
        if os.path.exists(byte_counts):
            byte_counts = _read_counts(Path(byte_counts))
        elif not sides:
            raise InputError(
                f"byte_counts names {quoted(byte_counts)}, but there is no such file, and no keys."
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


def _read(source: Any, name: str, given: Mapping[str, Any]) -> Any:
    id_key = given.get("id_column")
    if isinstance(source, Path):
        return (
            read_array(source, mapped=True) if suffix_of(source) == ".npy" else read_records(source, id_key)
        )
    named = "truth_column" in given or "pred_column" in given
    source = frame_records(source, name, None if named else (*_TARGET_KEYS, *_SCORE_KEYS, "text")) or source
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return as_records(name, source, id_key)
    return source


def _read_counts(path: Path) -> Any:
    if suffix_of(path) == ".npy":
        return read_array(path)
    lines = [line.strip() for line in read_record_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    for number, line in enumerate(lines, 1):
        if not line.isdecimal() or len(line) > 18:
            raise InputError(f"{path}, line {number}: expected a number of bytes, not {quoted(line)}.")
    return list(map(int, lines))


def _check_roles(truth: Side, pred: Side, score_key: str | None) -> None:
    keys = [score_key] if score_key else _SCORE_KEYS
    if truth.name == pred.name or not (key := usual_key(truth, keys)):
        return
    if not usual_key(pred, keys):
        raise swapped(f"{truth.name} has {key}, and {pred.name} does not")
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
