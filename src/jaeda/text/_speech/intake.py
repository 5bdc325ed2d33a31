"""Transcripts from lists, plain lines, JSON Lines, Kaldi text and TRN files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaeda.core.errors import InputError, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.io.open import read_record_lines, suffix_of
from jaeda.text._segments import Segments, both_sides, paired
from jaeda.text._sides import Side, read_side

FORMATS = ("lines", "kaldi", "trn", "jsonl")
MOST_CHARACTERS = 5_000_000

_TRN_ID = re.compile(r"\(\s*([^\s()]+)\s*\)\s*$")
_TRN_COMMENTS = (";;", "**")
_SPEAKER = re.compile(r"[^-_]*")
_ID_LIKE = re.compile(r"\S*[0-9_]")
_SURELY_ID = re.compile(r"\S*([^\W\d][0-9]|[0-9][-_][0-9]|_)")
_ALTERNATION = re.compile(r"\{[^{}]*/[^{}]*\}")
_LINES_TO_JUDGE_BY = 200


def intake(inputs: Inputs) -> Iterator[Segments]:
    given = inputs.keywords
    spellings: dict[str, str] = {}

    def side(source: Any, name: str, text_key: str | None) -> Side:
        form = given.get("format")
        if not isinstance(source, Path):
            return read_side(source, name, form, text_key, given.get("id_column"))
        if form is None and suffix_of(source) in (".ctm", ".stm"):
            raise InputError(f"{source} is named like a time-marked file. Convert it to TRN or Kaldi text.")
        if form == "trn" or (form is None and suffix_of(source) == ".trn"):
            return _read_trn(source, spellings)
        if form == "kaldi":
            return _read_kaldi(source)
        read = read_side(source, name, form, text_key, given.get("id_column"))
        if form is None and read.records is None:
            _refuse_unread_ids(read)
        return read

    truth, pred = both_sides(inputs, side)
    if inputs.columns:
        truth, pred = _with_speakers(truth), _with_speakers(pred)
    batch = paired(truth, pred, (), inputs.columns, several=False)
    if batch.size and batch.characters.max() > MOST_CHARACTERS:
        raise InputError(
            f"The utterance at {batch.place(int(batch.characters.argmax()))} has over {MOST_CHARACTERS:,} "
            "characters with its hypothesis. Cut it into parts."
        )
    if truth.lines and not any(metric.options.get("align") == "sclite" for metric in inputs.metrics):
        _warn_of_alternations(batch, truth.name)
    yield batch


def _read_kaldi(path: Path) -> Side:
    rows = []
    for number, line in enumerate(read_record_lines(path), 1):
        if fields := line.split(None, 1):
            rows.append((number, fields[0], fields[1].rstrip() if len(fields) > 1 else ""))
    return _side(path, rows)


def _read_trn(path: Path, spellings: dict[str, str]) -> Side:
    """An id takes the letter case in which either file first had it."""
    rows = []
    for number, line in enumerate(read_record_lines(path), 1):
        if not line.strip() or line.startswith(_TRN_COMMENTS):
            continue
        if not (found := _trn_id(line)):
            raise InputError(
                f"{path}, line {number}: a TRN line ends with its id in brackets, as in 'hello (spk1_001)', "
                f"but this is {quoted(line)}."
            )
        rows.append((number, spellings.setdefault(found[1].lower(), found[1]), line[: found.start()].strip()))
    return _side(path, rows)


def _trn_id(line: str) -> re.Match[str] | None:
    return _TRN_ID.match(line, max(line.rfind("("), 0))


def _side(path: Path, rows: list[tuple[int, str, str]]) -> Side:
    return Side(str(path), [row[2] for row in rows], [row[1] for row in rows], [row[0] for row in rows])


def _with_speakers(side: Side) -> Side:
    """Gives columns to a Kaldi or TRN file, the only kinds that have ids and lines but no records."""
    if side.ids is None or side.lines is None or side.records is not None:
        return side
    return replace(side, records=[{"id": name, "speaker": _SPEAKER.findall(name)[0]} for name in side.ids])


def _refuse_unread_ids(side: Side) -> None:
    """Ids that were taken for words would match, and lower the error rate."""
    lines = [line for line in side.texts[:_LINES_TO_JUDGE_BY] if line.strip() and not line.startswith(";;")]
    id_like = _ID_LIKE if len(lines) > 2 else _SURELY_ID
    for form, where, ids in (
        ("trn", "end", [found[1] for line in lines if (found := _trn_id(line))]),
        ("kaldi", "start", [first for line in lines if id_like.match(first := line.split(None, 1)[0])]),
    ):
        if ids and len(ids) >= 0.8 * len(lines) and 2 * len(set(ids)) > len(ids):
            raise InputError(
                f"The lines of {side.name} seem to {where} with ids, such as {quoted(ids[0])}. "
                f"Pass --format {form}, or --format lines if those are words."
            )


def _warn_of_alternations(batch: Segments, name: str) -> None:
    for index, text in enumerate(batch.references):
        if "{" in text and (found := _ALTERNATION.search(text)):
            warn(
                f"{name}, {batch.place(index)}: {quoted(found[0])} is scored as plain words. "
                "align=sclite reads it as alternatives."
            )
            return
