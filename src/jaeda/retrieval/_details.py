"""Each chosen ranking metric against the depth k."""

from dataclasses import replace

import numpy as np

from jaeda.core.details import Curve, Curves, Detail
from jaeda.core.metric import Scored
from jaeda.core.rows import Array, Rows
from jaeda.core.spec import format_pairs
from jaeda.retrieval._ranking import QueryScore, Ranking, counted_column, scores_of


def ranking_details(scored: Scored) -> dict[str, Detail]:
    curves: dict[str, Curve] = {}
    for metric, rows in scored:
        statistic, options = metric.measure.statistic, metric.definition.options
        if isinstance(statistic, Ranking) and "k" in options and "judgements" in rows:
            chosen = {n: v for n, v in metric.options.items() if n != "k" and v != options[n].default}
            name = metric.definition.name + (f"({format_pairs(chosen)})" if chosen else "")
            if name not in curves and len(depths := _depths(int(rows["retrieved"].max()))):
                counted = rows[counted_column(metric.options["missing"])].sum()
                totals = np.array([_total(statistic.scores[0], k, rows) for k in depths.tolist()])
                curves[name] = Curve(name, depths, totals / counted)
    return {"by_depth": Curves("Metrics against k", "k", "Score", list(curves.values()))} if curves else {}


def _depths(longest: int) -> Array:
    """Every depth to 10, then round ones, to the end of the longest list."""
    rounds = [step * 10**power for power in range(9) for step in (15, 20, 30, 50, 75, 100)]
    return np.array([k for k in (*range(1, 11), *rounds) if k < longest] + [longest] * (longest > 0))


def _total(score: QueryScore, k: int, rows: Rows) -> np.float64:
    cut = replace(score, options=tuple({**dict(score.options), "k": k}.items()))
    columns = scores_of([cut], rows["judgements"], rows["retrieved"], rows.facts.get("catalogue"))
    return np.float64(columns[cut.column][rows["judged"]].sum())
