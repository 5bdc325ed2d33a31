"""The task `qa`."""

import numpy as np

from jaeda.core.additive import Totals
from jaeda.core.details import Detail, Table
from jaeda.core.metric import Scored
from jaeda.core.task import Task
from jaeda.text._keywords import format_keyword, key_keywords
from jaeda.text._qa.intake import intake
from jaeda.text._qa.overlap import SCORES, total_scores


def _details(scored: Scored) -> dict[str, Detail]:
    metric, rows = scored[0]
    totals = Totals(rows, None)
    if not totals["unanswerable"] or metric.options["script"] == "v1":
        return {}
    sizes = np.array([totals.units - totals["unanswerable"], totals["unanswerable"]])
    right = totals["unanswerable_right"]
    columns = {
        "questions": ["answerable", "unanswerable"],
        "count": sizes.astype(int),
        **{
            name: 100 * np.array([total_scores(totals)[i] - right, right]) / sizes
            for i, name in enumerate(SCORES[:2])
        },
    }
    return {"by_answerability": Table("Answerable and unanswerable questions", columns, bars="f1")}


TASK = Task(
    "qa",
    summary="Question answering, scored as the SQuAD and KorQuAD scripts do.",
    unit="question",
    files='SQuAD 1.1, 2.0 or KorQuAD 1.0 JSON, with predictions as {"id": "answer"}; or JSON Lines.',
    intake=intake,
    default_metrics=("exact_match", "f1"),
    keywords=(format_keyword("json", "jsonl"), *key_keywords("answers", "prediction_text")),
    details=_details,
)
