"""The kinds of error, and the aligned words of the worst utterances."""

import numpy as np

from jaeda.core.additive import Totals
from jaeda.core.details import Alignments, Detail, Table
from jaeda.core.metric import Scored
from jaeda.core.rows import Rows, take
from jaeda.text._speech.edits import COUNTS, ERRORS, Edits, steps
from jaeda.text._speech.preparation import Preparation

_WORST = 10
_MOST_STEPS = 300


def details(scored: Scored) -> dict[str, Detail]:
    """Of several metrics that count the same unit, the first decides."""
    passes: dict[str, tuple[Preparation, Rows]] = {}
    for metric, rows in scored:
        if isinstance(statistic := metric.measure.statistic, Edits):
            passes.setdefault(statistic.preparation.unit, (statistic.preparation, rows))
    shown: dict[str, Detail] = {f"{unit}_errors": _kinds(unit, rows) for unit, (_, rows) in passes.items()}
    preparation, rows = next(iter(passes.values()))
    if "reference" in rows and rows["wrong"].any():
        shown["alignments"] = _worst(preparation, rows)
    return shown


def _kinds(unit: str, rows: Rows) -> Table:
    totals = Totals(rows, None)
    counts = np.array([totals[name] for name in ERRORS])
    length = sum(totals[name] for name in COUNTS if name != "insertions")
    columns = {"kind": list(ERRORS), "count": counts.astype(int), "rate": counts / (length or np.nan)}
    note = f"The references have {length:,.0f} {unit}s, of which {totals['hits']:,.0f} are right."
    return Table(f"{unit.capitalize()} errors by kind", columns, bars="rate", note=note)


def _worst(preparation: Preparation, rows: Rows) -> Alignments:
    errors = sum(rows[name] for name in ERRORS)
    worst = np.argsort(-errors, kind="stable")[: min(_WORST, np.count_nonzero(errors))]
    names = take(rows["id"], worst).tolist() if "id" in rows else [f"utterance {i + 1}" for i in worst]
    pairs = zip(
        take(rows["reference"], worst).tolist(), take(rows["hypothesis"], worst).tolist(), strict=True
    )
    aligned = {str(name): steps(preparation, *pair) for name, pair in zip(names, pairs, strict=True)}
    long = any(len(each) > _MOST_STEPS for each in aligned.values())
    return Alignments(
        f"Utterances with the most {preparation.unit} errors",
        {name: each[:_MOST_STEPS] for name, each in aligned.items()},
        f"Only the first {_MOST_STEPS} {preparation.unit}s of each are shown." if long else "",
    )
