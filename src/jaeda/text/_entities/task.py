"""The task `entities`."""

from jaeda.core.details import Detail, Table
from jaeda.core.inputs import Keyword
from jaeda.core.metric import Scored
from jaeda.core.task import Task
from jaeda.text._entities.counts import Counts, by_type
from jaeda.text._entities.intake import intake


def _details(scored: Scored) -> dict[str, Detail]:
    for metric, rows in scored:
        if "types" in rows and (totals := by_type(rows)).keys:
            counts = Counts(**totals.under(None))
            scheme = metric.options["scheme"]
            columns = {
                "type": totals.keys,
                **counts.scores(fallback=metric.options["zero_division"] == 1),
                "support": counts.true.astype(int),
                "predicted": counts.predicted.astype(int),
            }
            note = f"Tags are read strictly, as {scheme}." if scheme else ""
            return {"per_type": Table("Entities by type", columns, bars="f1", note=note)}
    return {}


TASK = Task(
    "entities",
    summary="Named entities and other tagged spans, scored as seqeval and conlleval do.",
    unit="sentence",
    files="CoNLL files with the tag in the last column, or one file whose last two are truth and prediction.",
    intake=intake,
    default_metrics=("precision", "recall", "f1", "accuracy"),
    keywords=(
        Keyword("truth_column", "The column of true tags: from 1, or back from -1.", "text", flag="truth"),
        Keyword(
            "pred_column",
            "The column of predicted tags: from 1, or back from -1.",
            "text",
            flag="pred",
            per_system=True,
        ),
    ),
    details=_details,
)
