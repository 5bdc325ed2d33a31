import unicodedata
from collections.abc import Iterator
from typing import Annotated

from jaeda.core.errors import warn
from jaeda.core.inputs import Inputs
from jaeda.core.options import Help
from jaeda.core.task import Task
from jaeda.text._reading import REFERENCES, TEXT_ROLES, column_keywords, read_segments
from jaeda.text._scripts import excerpt
from jaeda.text._segments import Segments

Lowercase = Annotated[bool, Help("Ignore letter case.")]
LENT_ALIASES = {"번역편집률": "ter", "메테오": "meteor", "버트스코어": "bertscore"}
"""Of the metrics that summarization has too."""


def _intake(inputs: Inputs) -> Iterator[Segments]:
    segments = read_segments(inputs)
    if segments.highest_code > 0xFF:
        _warn_if_one_side_is_decomposed(segments)
    yield segments


def _warn_if_one_side_is_decomposed(segments: Segments) -> None:
    sides = {"references": excerpt(segments.references), "hypotheses": excerpt(segments.hypotheses)}
    odd = [name for name, text in sides.items() if len(unicodedata.normalize("NFC", text)) < len(text)]
    if len(odd) == 1:
        warn(
            f"Only the {odd[0]} have decomposed characters, which match nothing in composed text. "
            "No translation metric normalises: convert both sides to NFC first."
        )


TASK = Task(
    "translation",
    summary="Machine translation, against one reference or several.",
    unit="segment",
    files="One segment a line, in the same order; or JSON Lines or a table with id and text.",
    intake=_intake,
    default_metrics=("bleu", "chrf"),
    keywords=(REFERENCES, *column_keywords(TEXT_ROLES)),
    aliases={
        "chrf+": "chrf(word_order=1)",
        "chrf++": "chrf(word_order=2)",
        "sacrebleu": "bleu",
        "블루": "bleu",
        **LENT_ALIASES,
    },
)
