"""Pairs references with hypotheses: strings in memory, line-aligned files, and JSON Lines with ids."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from jaeda._kernels import text as kernel
from jaeda.core import threads
from jaeda.core.arrays import as_list, not_text
from jaeda.core.errors import InputError
from jaeda.core.inputs import Batch, Inputs
from jaeda.core.rows import Array
from jaeda.text._keywords import refuse_unused_keys, require_two_keys
from jaeda.text._pairing import as_ids, columns_of, in_order_of, swapped, without_repeats
from jaeda.text._sides import Side, is_named_json, read_side

_CHARACTERS_PER_SPAN = 400_000
_TEXTS_PER_SPAN = 16_384
# NFC changes no text made of these: Latin, Cyrillic, punctuation, kana, common Han, Hangul syllables.
_COMPOSED = (
    (0x0000, 0x02FF),
    (0x0400, 0x0482),
    (0x2002, 0x20CF),
    (0x3000, 0x3029),
    (0x3041, 0x3096),
    (0x309B, 0x9FFF),
    (0xAC00, 0xD7A3),
    (0xFF00, 0xFFEF),
)


@dataclass(kw_only=True, slots=True)
class Segments(Batch):
    """Lists or tuples that hold only str, as kernels take them. They may be the user's: never change them."""

    hypotheses: Sequence[str]
    references: Sequence[str]
    offsets: Array
    """Unit i has `references[offsets[i]:offsets[i + 1]]`, and at least one."""

    characters: Array
    """Each unit's length, over all its texts."""

    highest_code: int
    """No code point is above this: 0x7f, 0xff, 0xffff or 0x10ffff."""

    place: Callable[[int], str] = field(default=lambda index: f"index {index}")
    """Where a unit is, for a message."""

    def spans(self, characters: int = _CHARACTERS_PER_SPAN) -> list[slice]:
        """The units in runs of about equal text, for `parallel_map`."""
        ends = np.cumsum(self.characters + 16)
        if ends[-1] <= characters:
            return [slice(0, self.size)]
        cuts = np.searchsorted(ends, np.arange(characters, ends[-1], characters)) + 1
        return [slice(*pair) for pair in pairwise(sorted({0, *cuts.tolist(), self.size}))]

    def changed(self, change: Callable[[Sequence[str]], Sequence[str]]) -> "Segments":
        """The same units with `change` applied to the references and to the hypotheses."""
        references, hypotheses = change(self.references), change(self.hypotheses)
        if references is self.references and hypotheses is self.hypotheses:
            return self
        highest = max(kernel.survey(references)[1], kernel.survey(hypotheses)[1])
        return replace(self, references=references, hypotheses=hypotheses, highest_code=highest)

    def normalized(self) -> "Segments":
        """The same units in NFC."""
        return self if self.highest_code <= 0xFF else self.changed(nfc)

    def digests(self) -> Array:
        references = np.add.reduceat(_digests(self.references), self.offsets[:-1])
        both: Array = references * np.uint64(0x9E3779B97F4A7C15) + _digests(self.hypotheses)
        return both


def _digests(texts: Sequence[str]) -> Array:
    return _over(texts, lambda span: kernel.digests(texts, span.start, span.stop))


def _over(texts: Sequence[str], look: Callable[[slice], Array]) -> Array:
    return np.concatenate(
        threads.parallel_map(look, threads.spans(len(texts), _TEXTS_PER_SPAN) or [slice(0, 0)])
    )


def containing(texts: Sequence[str], sought: Array) -> Array:
    """The indices of the texts that have a code point marked in the table, whose last entry goes on."""
    return _over(texts, lambda span: kernel.containing(texts, span.start, span.stop, sought))


def code_table(ranges: Sequence[tuple[int, int]]) -> Array:
    """True for the code points in these closed ranges."""
    table = np.zeros(max(high for _, high in ranges) + 2, bool)
    for low, high in ranges:
        table[low : high + 1] = True
    return table


def changed_where(texts: Sequence[str], sought: Array, change: Callable[[str], str]) -> Sequence[str]:
    """Changes only the texts that have a sought code point. With none, the same list comes back."""
    if not (indices := containing(texts, sought).tolist()):
        return texts
    texts = list(texts)
    for index in indices:
        texts[index] = change(texts[index])
    return texts


@cache
def may_compose() -> Array:
    return ~code_table(_COMPOSED)


def nfc(texts: Sequence[str]) -> Sequence[str]:
    return changed_where(texts, may_compose(), lambda text: unicodedata.normalize("NFC", text))


def read_segments(inputs: Inputs) -> Segments:
    """It honours `format`, `references` and the `key_keywords`."""
    given = inputs.keywords
    read = partial(read_side, form=given.get("format"), id_key=given.get("id_column"))
    truth, pred = both_sides(inputs, read)
    further, others = given.get("references", ()), []
    for number, other in enumerate(
        [further] if isinstance(further, Path) else as_list(further, "references"), 1
    ):
        if isinstance(other, str):
            raise InputError(
                "references must hold whole lists of texts, or paths: references=[second, third]. "
                f"Its item {number} is a bare string."
            )
        keyed = (
            not isinstance(other, Path) or other == inputs.truth or is_named_json(other) or "format" in given
        )
        others.append(
            read(other, f"further reference {number}", text_key=given.get("truth_column") if keyed else None)
        )
    return paired(truth, pred, others, inputs.columns)


def both_sides(inputs: Inputs, read: Callable[..., Side]) -> tuple[Side, Side]:
    """`read` is called as `read_side` is. With `pred_column`, the truth's source may hold both sides."""
    given = inputs.keywords
    truth_key, pred_key = given.get("truth_column"), given.get("pred_column")
    together = inputs.pred is None and bool(pred_key)
    source: Any = inputs.truth if together else inputs.pred
    truth = read(inputs.truth, "the truth", text_key=truth_key)
    if source is None and truth.records:
        raise InputError(
            f"The prediction is missing. If {truth.name} holds it too, name its key with --pred."
        )
    pred = read(source, "the prediction", text_key=pred_key)
    if given and truth.texts and pred.texts:
        refuse_unused_keys(given, truth.records is not None, pred.records is not None)
    if together:
        require_two_keys(truth.name, truth_key or "text", given["pred_column"])
    return truth, pred


def paired(
    truth: Side, pred: Side, others: Sequence[Side] = (), columns: Sequence[str] = (), *, several: bool = True
) -> Segments:
    """Pairs by id if both sides have ids, and else by position. `several` allows lists of references."""
    truth = without_repeats(truth)
    pred = in_order_of(truth, pred)
    references, offsets, reference_lengths, highest = _checked(truth, several)
    if others:
        groups = [_groups(in_order_of(truth, side)) for side in (truth, *others)]
        merged = [[text for group in unit for text in group] for unit in zip(*groups, strict=True)]
        references, offsets, reference_lengths, highest = _checked(replace(truth, texts=merged), True)
    if several and pred.records and isinstance(pred.texts[0], list) and isinstance(truth.texts[0], str):
        raise swapped(f"{pred.name} has lists of texts, as only references may")
    hypotheses, _, lengths, highest_in_pred = _checked(pred, False)
    return Segments(
        size=len(hypotheses),
        ids=None if truth.ids is None else as_ids(truth.ids),
        columns=columns_of(columns, truth, pred),
        references=references,
        hypotheses=hypotheses,
        offsets=offsets,
        characters=lengths + reference_lengths,
        highest_code=max(highest, highest_in_pred),
        place=truth.place,
    )


def _groups(side: Side) -> list[Sequence[str]]:
    texts, offsets, _, _ = _checked(side, True)
    return [texts[start:stop] for start, stop in pairwise(offsets.tolist())]


def _checked(side: Side, several: bool) -> tuple[Sequence[str], Array, Array, int]:
    """The texts in one list, each unit's offset in it, each unit's length, and the highest code point."""
    texts, offsets = side.texts, np.arange(len(side.texts) + 1, dtype=np.int64)
    lengths, highest = kernel.survey(texts)
    if not len(texts):
        return texts, offsets, lengths, highest
    if several and lengths.min() < 0:
        texts, offsets = kernel.flatten(texts)
        lengths, highest = kernel.survey(texts)
        if lengths.min(initial=0) < 0:
            listed = [item.tolist() if getattr(item, "ndim", 0) else item for item in side.texts]
            texts, offsets = kernel.flatten(listed)
            lengths, highest = kernel.survey(texts)
        if not (counts := np.diff(offsets)).all():
            raise InputError(f"There is no reference at {side.place(int(counts.argmin()))} of {side.name}.")
    if lengths.min() < 0 or lengths.max() > kernel.LONGEST:
        odd = int(np.argmax((lengths < 0) | (lengths > kernel.LONGEST)))
        place = side.place(int(np.searchsorted(offsets, odd, "right")) - 1)
        if lengths[odd] < 0:
            raise not_text(texts[odd], side.name, place)
        raise InputError(f"The text at {place} of {side.name} has over {kernel.LONGEST:,} characters.")
    if len(texts) > len(side.texts):
        lengths = np.add.reduceat(lengths, offsets[:-1])
    return texts, offsets, lengths, highest
