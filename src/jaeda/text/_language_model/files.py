"""Target ids, logits and log-probabilities from .npy files and tables."""

import os
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaeda.core.arrays import frame_columns, not_text
from jaeda.core.errors import InputError, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.io.arrays import read_array
from jaeda.io.examples import Examples, Values, read_examples
from jaeda.io.names import folded
from jaeda.io.open import read_record_lines
from jaeda.io.roles import Role, Roles
from jaeda.io.tables import TableReader, is_table, open_table
from jaeda.text._formats import swapped
from jaeda.text._reading import keywords_of

ROLES = Roles(
    truth=Role("value", ("target_ids", "targets", "labels"), ranked=True, optional=True),
    pred=Role("value", ("logprobs", "log_probs", "token_logprobs", "logits"), ranked=True, optional=True),
    extra_columns={
        "byte_counts": Role("value", ("byte_counts", "byte_count", "bytes"), ranked=True),
        "text": Role("value", ("text",)),
    },
    keeps_ids=True,
)


def read_sources(inputs: Inputs) -> Examples:
    """With files read and paired, but their numbers not yet checked. The only extra column is byte_counts."""
    truth, pred = (_opened(side, at, inputs) for at, side in enumerate((inputs.truth, inputs.pred)))
    tables = [side for side in (truth, pred) if isinstance(side, TableReader)]
    given = dict(inputs.keywords)
    if len(tables) == 2:
        _check_roles(truth, pred, given.get("pred_column"))
    counts = given.get("byte_counts")
    if isinstance(counts, str) and not any(table.find(counts) for table in tables) and os.path.exists(counts):
        counts = Path(counts)
    if isinstance(counts, Path):
        given["byte_counts"] = _read_counts(counts)
    opened = replace(inputs, truth=truth, pred=pred, keywords=given, in_pieces=False)
    examples = next(iter(read_examples(opened, ROLES)), Examples(Values(None), Values([]), {}))
    if examples.pred is None and tables:
        raise InputError(f"There is no key 'logprobs' in {tables[-1].name}. Name the key with --pred.")
    extras = examples.extra_columns
    if "text" in extras and "byte_counts" not in extras:
        return examples._replace(extra_columns={"byte_counts": _text_lengths(extras["text"])})
    return examples


def _opened(source: object, side: int, inputs: Inputs) -> Any:
    """A frame without any of the usual columns is a matrix of numbers."""
    is_named = not inputs.keywords.keys().isdisjoint(("truth_column", "pred_column", "id_column")) or any(
        folded(str(column)) in (*ROLES.truth.usual, *ROLES.pred.usual, "text")
        for column in frame_columns(source)
    )
    if is_table(source) and (is_named or isinstance(source, Path | Mapping | list | tuple | TableReader)):
        keywords = keywords_of(inputs.keywords, ROLES.formats, side)
        return open_table(source, "the prediction" if side else "the truth", keywords)
    return source


def _read_counts(path: Path) -> Any:
    if not is_table(path):
        return read_array(path)
    lines = [line.strip() for line in read_record_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    for number, line in enumerate(lines, 1):
        if not line.isdecimal() or len(line) > 18:
            raise InputError(f"{path}, line {number}: expected a number of bytes, not {quoted(line)}.")
    return list(map(int, lines))


def _check_roles(truth: TableReader, pred: TableReader, score_key: str | None) -> None:
    keys = [score_key] if score_key else ROLES.pred.usual
    if truth.name == pred.name or not (key := truth.find(*keys)):
        return
    if not pred.find(*keys):
        raise swapped(f"{truth.name} has {key}, and {pred.name} does not")
    warn(
        f"{truth.name} is the truth here, so its own {key} are not scored. "
        "To compare with them, also give it as a prediction."
    )


def _text_lengths(texts: Values) -> Values:
    for index, text in enumerate(texts.values):
        if not isinstance(text, str):
            raise not_text(text, "the key 'text'", texts.place(index))
    if not all(unicodedata.is_normalized("NFC", text) for text in texts.values):
        warn(
            "Some texts are not in Unicode's composed form (NFC). "
            "Their bytes count as written, so bits_per_byte differs from that of composed text."
        )
    return texts._replace(values=[len(text.encode(errors="surrogatepass")) for text in texts.values])
