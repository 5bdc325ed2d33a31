from collections.abc import Iterator
from typing import cast

from jaeda.core.additive import Totals
from jaeda.core.details import Detail, Table
from jaeda.core.errors import InputError, quoted
from jaeda.core.inputs import Inputs, Keyword
from jaeda.core.metric import Scored
from jaeda.core.task import Task
from jaeda.text._keywords import REFERENCES, format_keyword, key_keywords
from jaeda.text._segments import Segments, read_segments
from jaeda.text._summarization.overlaps import MEASURES, Overlaps


def _intake(inputs: Inputs) -> Iterator[Segments]:
    separator = inputs.keywords.get("sentence_separator", "\n")
    if not isinstance(separator, str) or not separator:
        raise InputError(f"sentence_separator must be some text, such as '<n>', not {quoted(separator)}.")
    segments = read_segments(inputs)
    if separator != "\n":
        segments = segments.changed(lambda texts: [text.replace(separator, "\n") for text in texts])
    yield segments


def _details(scored: Scored) -> dict[str, Detail]:
    means: dict[str, list[float]] = {}
    for metric, rows in scored:
        (overlap,), totals = cast(Overlaps, metric.measure.statistic).wanted, Totals(rows, None)
        means[metric.spec] = [float(totals[overlap.column(measure)] / totals.units) for measure in MEASURES]
    columns = {measure: [row[index] for row in means.values()] for index, measure in enumerate(MEASURES)}
    return {"measures": Table("Precision, recall and F", {"metric": list(means), **columns}, "f")}


TASK = Task(
    "summarization",
    summary="Summaries, against one reference or several.",
    unit="document",
    files="JSON Lines with id and text, a newline between sentences; or one summary a line, in order.",
    intake=_intake,
    default_metrics=("rouge1", "rouge2", "rougeL", "rougeLsum"),
    keywords=(
        REFERENCES,
        Keyword(
            "sentence_separator", "What stands between sentences in place of a newline, such as <n>.", "text"
        ),
        format_keyword("lines", "jsonl"),
        *key_keywords(),
    ),
    details=_details,
)
