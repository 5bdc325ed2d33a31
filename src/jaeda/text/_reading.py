"""Pairs references with hypotheses, from any source."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from jaeda.core.arrays import as_list, require_same_length
from jaeda.core.errors import InputError, nearest, quoted
from jaeda.core.inputs import Inputs, Keyword
from jaeda.io.examples import Examples, Values, read_examples
from jaeda.io.roles import PRED_NAMES, TRUTH_NAMES, Role, Roles
from jaeda.io.split import SPLIT
from jaeda.io.table_formats import FILE_KEYWORDS, Keywords, TableFormat
from jaeda.io.tables import TableReader
from jaeda.text import _lookalikes as lookalikes
from jaeda.text._formats import TEXT_FORMATS, as_texts, swapped
from jaeda.text._segments import Segments, flattened, segments_of

REFERENCES = Keyword("references", "A further reference for every unit.", "paths", flag="reference")
TEXT_ROLES = Roles(
    truth=Role(
        "value",
        ("text", "reference", "references", "ref", "ground_truth", *TRUTH_NAMES, "summary", "highlights"),
        ranked=True,
        lists=True,
    ),
    pred=Role(
        "value", ("text", "hypothesis", "hyp", "pred_text", "output", *PRED_NAMES, "summary"), ranked=True
    ),
    formats=TEXT_FORMATS,
    keeps_ids=True,
    advice=" If each line is one text, give --format lines; if it is an id and a text, --format keyed.",
)


def column_keywords(roles: Roles, *, split: bool = True) -> tuple[Keyword, ...]:
    names = ", ".join(each.name for each in roles.formats)
    truth, pred = roles.truth.usual[0], roles.pred.usual[0]
    return (
        Keyword("truth_column", f"The column or key of the truth. Default: {truth}.", "text", "truth"),
        Keyword("pred_column", f"That of the prediction. Default: {pred}.", "text", "pred", per_system=True),
        Keyword("id_column", "That which pairs the rows: A, A=B, or none. Default: id.", "text", "id"),
        Keyword(
            "format", f"One of {names}, where a file does not tell. A,B gives each side its own.", "text"
        ),
        *([SPLIT] if split else []),
        *(keyword for keyword in FILE_KEYWORDS if keyword.name != "decimal"),
    )


def keywords_of(keywords: Keywords, formats: Sequence[TableFormat], side: int) -> Keywords:
    """With the format of the truth (side 0) or of the prediction (side 1)."""
    if "format" not in keywords:
        return keywords
    named, known = str(keywords["format"]).split(",", 1), [each.name for each in formats]
    if (own := named[-side]) not in known:
        raise InputError(f"There is no format {quoted(own)}. {nearest(own, known)}")
    return {**keywords, "format": own}


def opened_sides(inputs: Inputs, formats: Sequence[TableFormat]) -> Inputs:
    """The same input, with each side as an open table or a list."""
    given, alone = inputs.keywords, inputs.pred is None
    is_file = isinstance(inputs.truth, Path)
    named = "truth_column" in given or (alone and ("pred_column" in given or not is_file))
    truth = as_texts(inputs.truth, "the truth", keywords_of(given, formats, 0), formats, has_columns=named)
    if alone:
        return replace(inputs, truth=truth)
    named = "pred_column" in given
    pred = as_texts(inputs.pred, "the prediction", keywords_of(given, formats, 1), formats, has_columns=named)
    return replace(inputs, truth=truth, pred=pred)


def read_texts(opened: Inputs, roles: Roles) -> Examples:
    """Of what `opened_sides` gave. A prediction that is a list of one text is that text."""
    examples = next(iter(read_examples(opened, roles)), Examples(Values([]), Values([]), {}))
    assert examples.pred is not None
    texts = examples.pred.values
    is_found = examples.pred.names and "pred_column" not in opened.keywords and not roles.pred.lists
    if is_found and isinstance(opened.truth, TableReader) and isinstance(opened.pred, TableReader):
        lookalikes.warn_of_copies(opened.pred, examples.truth, examples.pred, opened.truth.names)
    if len(texts) and not isinstance(texts[0], str) and not roles.pred.lists:
        examples = examples._replace(pred=examples.pred._replace(values=list(map(_unwrapped, texts))))
    return examples


def _unwrapped(text: Any) -> Any:
    while (isinstance(text, list | tuple) or getattr(text, "ndim", None) == 1) and len(text) == 1:
        text = text[0]
    return text


def check_plain_lines(opened: Inputs, may_split: bool) -> None:
    sides = [side for side in (opened.truth, opened.pred) if isinstance(side, TableReader)]
    lines = [lookalikes.plain_lines(side) for side in sides]
    is_told = "format" in opened.keywords
    for side, own in zip(sides, lines, strict=True):
        if own and not is_told:
            lookalikes.check_markup(side.name, own)
    if len(lines) == 2 and lines[0] and lines[1] and not is_told:
        lookalikes.warn_of_keys(sides[0].name, lines[0], lines[1])
        if "split" not in opened.keywords:
            lookalikes.warn_of_tabs(lines[0], lines[1], may_split)


def read_segments(inputs: Inputs) -> Segments:
    """It honours `REFERENCES` and the `column_keywords`."""
    opened = opened_sides(inputs, TEXT_FORMATS)
    check_plain_lines(opened, may_split=True)
    examples = read_texts(opened, TEXT_ROLES)
    truth, pred = _with_empty_texts(examples.truth, inputs), examples.pred
    assert pred is not None
    if (
        pred.names
        and len(pred.values)
        and isinstance(pred.values[0], list)
        and isinstance(truth.values[0], str)
    ):
        raise swapped(f"{pred.place(0)} has a list of texts, as only references may")
    further = inputs.keywords.get("references", ())
    if others := [further] if isinstance(further, Path) else as_list(further, "references"):
        sides = [truth, *(_further(other, number, opened, truth) for number, other in enumerate(others, 1))]
        units = zip(*map(_grouped, sides), strict=True)
        truth = truth._replace(values=[[text for group in unit for text in group] for unit in units])
    segments = segments_of(examples._replace(truth=truth), several=True)
    if segments.size and not others:
        lookalikes.warn_of_words_as_references(segments)
    return segments


def _with_empty_texts(references: Values, inputs: Inputs) -> Values:
    """An empty line is an empty reference, also when it is split."""
    if "split" not in inputs.keywords:
        return references
    return references._replace(values=["" if _is_empty(texts) else texts for texts in references.values])


def _is_empty(texts: object) -> bool:
    return texts is None or (isinstance(texts, list | tuple) and not texts)


def _further(source: object, number: int, opened: Inputs, truth: Values) -> Values:
    """A further reference pairs with the truth as a prediction does."""
    name = f"further reference {number}"
    if isinstance(source, str):
        raise InputError(
            "references must hold whole lists of texts, or paths: references=[second, third]. "
            f"Its item {number} is a bare string."
        )
    given = {key: value for key, value in opened.keywords.items() if key != "pred_column"}
    side = as_texts(source, name, keywords_of(given, TEXT_FORMATS, 0), TEXT_FORMATS)
    if isinstance(side, TableReader) and not side.source.is_fixed and "truth_column" in given:
        given["pred_column"] = given["truth_column"]
    roles = replace(TEXT_ROLES, pred=TEXT_ROLES.truth)
    found = read_texts(replace(opened, pred=side, keywords=given, columns=()), roles).pred
    assert found is not None
    require_same_length(len(truth.values), len(found.values), "the truth", name)
    return _with_empty_texts(found, opened)


def _grouped(references: Values) -> list[Sequence[str]]:
    texts, offsets, _, _ = flattened(references, "the truth", several=True)
    return [texts[start:stop] for start, stop in pairwise(offsets.tolist())]
