"""Sentences of tags, from lists or CoNLL files."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaeda._kernels.entities import code_tags
from jaeda.core.arrays import as_list, not_text, require_same_length
from jaeda.core.errors import InputError, quoted
from jaeda.core.inputs import Batch, Inputs
from jaeda.core.rows import Array
from jaeda.text._entities import conll
from jaeda.text._entities.conll import Conll


@dataclass(frozen=True)
class Tags:
    """One side's tags, as codes."""

    codes: Array
    offsets: Array
    name: str
    file: Conll | None

    def place(self, token: int) -> str:
        if self.file:
            return self.file.place(token)
        sentence = int(np.searchsorted(self.offsets, token, "right")) - 1
        return f"{self.name.capitalize()}, index {sentence}, position {token - self.offsets[sentence]}"


@dataclass(kw_only=True, slots=True)
class Sentences(Batch):
    truth: Tags
    pred: Tags
    names: list[str]
    """The tags that the codes stand for. The first is "O"."""

    def first_place(self, code: int) -> str:
        side = self.truth if (self.truth.codes == code).any() else self.pred
        return side.place(int(np.argmax(side.codes == code)))

    def totals(self, values: Array) -> Array:
        """Each sentence's sum of a value for each token."""
        running = np.zeros(len(values) + 1, np.int64)
        np.cumsum(values, out=running[1:])
        return np.diff(running[self.truth.offsets])

    def digests(self) -> Array:
        offsets = self.truth.offsets
        hashes = np.array([zlib.crc32(name.encode(errors="surrogatepass")) for name in self.names], np.int64)
        positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
        mixed = (hashes[self.truth.codes] << 32 | hashes[self.pred.codes]) + positions * 0x2545F4914F6CDD1D
        return self.totals((mixed ^ mixed >> 29) * 0x5851F42D4C957F2D).view(np.uint64)


def intake(inputs: Inputs) -> list[Sentences]:
    truth, pred = inputs.truth, inputs.pred
    truth_column, pred_column = inputs.keywords.get("truth_column"), inputs.keywords.get("pred_column")
    together = isinstance(truth, Path) and pred is None
    truth_index = conll.column_index(truth_column, -2 if together else -1, "--truth")
    pred_index = conll.column_index(pred_column, -1, "--pred")
    truth_file = conll.read_conll(truth) if isinstance(truth, Path) else None
    pred_file = truth_file if together else conll.read_conll(pred) if isinstance(pred, Path) else None
    for name, given, file in (("truth", truth_column, truth_file), ("pred", pred_column, pred_file)):
        if given is not None and not file:
            raise InputError(f"{name}_column is for CoNLL files, not for lists of tags.")
    if truth_file and together:
        if pred_column is not None and truth_column is None:
            raise InputError(f"With one file and --pred, say which column of {truth} is the truth: --truth.")
        conll.require_two_columns(truth_file, truth_index, pred_index)
    if truth_file and truth_column is None:
        (conll.require_two_tag_columns if together else conll.require_one_tag_column)(truth_file)
    if truth_file and pred_file:
        if not together:
            conll.require_same_sentences(truth_file, pred_file)
            conll.warn_of_other_tokens(truth_file, pred_file)
        conll.warn_of_other_types(truth_file.types(truth_index), pred_file.types(pred_index))
    names = ["O"]
    wanted = _coded(
        truth_file.sentences(truth_index) if truth_file else truth, names, "the truth", truth_file
    )
    given = _coded(pred_file.sentences(pred_index) if pred_file else pred, names, "the prediction", pred_file)
    _require_same_lengths(wanted, given)
    return [Sentences(size=len(wanted.offsets) - 1, truth=wanted, pred=given, names=names)]


def _coded(value: Any, names: list[str], name: str, file: Conll | None) -> Tags:
    sentences = as_list(value, name)
    coded = code_tags(sentences, names) or code_tags(_as_lists(sentences, name), names)
    if not coded:
        raise InputError(
            f"There are more than {len(names):,} distinct tags. Does {name} hold tokens instead?"
        )
    return Tags(*coded, name, file)


def _as_lists(sentences: Sequence[Any], name: str) -> list[Sequence[str]]:
    """The slow way in, for sentences that are arrays, which also finds what is wrong."""
    lists = []
    for index, sentence in enumerate(sentences):
        if isinstance(sentence, str | bytes) or not hasattr(sentence, "__iter__"):
            found = "a null" if sentence is None else quoted(sentence)
            raise InputError(
                f"{name.capitalize()} has {found} at index {index}, not a sentence's list of tags."
            )
        lists.append(as_list(sentence, f"{name} at index {index}"))
        for position, tag in enumerate(lists[-1]):
            if not isinstance(tag, str):
                raise not_text(tag, name, f"index {index}, position {position}")
    return lists


def _require_same_lengths(truth: Tags, pred: Tags) -> None:
    require_same_length(len(truth.offsets) - 1, len(pred.offsets) - 1)
    if (differs := truth.offsets != pred.offsets).any():
        index = int(differs.argmax()) - 1
        start = truth.offsets[index]
        file = truth.file or pred.file
        raise InputError(
            f"The sentence at index {index}{f' ({file.place(start)})' if file else ''} has "
            f"{truth.offsets[index + 1] - start} true tags "
            f"and {pred.offsets[index + 1] - start} predicted ones."
        )
