"""The statistic behind every ranking metric: each query's score, from the ranks of its judged documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from jaeda.core.additive import Summed, ratio
from jaeda.core.details import Curve, Curves, Details
from jaeda.core.measure import Measure, Statistic
from jaeda.core.metric import ConfiguredMetric, Scored
from jaeda.core.rows import Array, Column, Ragged, Rows
from jaeda.core.spec import format_pairs
from jaeda.core.threads import parallel_map, spans
from jaeda.retrieval._batch import RankedBatch
from jaeda.retrieval._queries import Queries

Setting: TypeAlias = float | str | None

_QUERIES_A_CHUNK = 1 << 15


@dataclass(frozen=True)
class QueryScore:
    name: str
    formula: Callable[..., Array]
    options: tuple[tuple[str, Setting], ...]

    @cached_property
    def column(self) -> str:
        return f"{self.name}({format_pairs(dict(self.options))})"

    def of(self, queries: Queries) -> Array:
        return self.formula(queries, **dict(self.options))


def scores_of(
    scores: Sequence[QueryScore], judgements: Ragged, retrieved: Array, catalogue_size: int | None
) -> dict[str, Array]:
    columns = {score.column: np.empty(len(retrieved)) for score in scores}

    def fill(span: slice) -> None:
        queries = Queries(judgements, retrieved, span, catalogue_size)
        for score in scores:
            columns[score.column][span] = score.of(queries)

    parallel_map(fill, spans(len(retrieved), _QUERIES_A_CHUNK))
    return columns


@dataclass(frozen=True)
class QueryScores(Summed[RankedBatch]):
    """A column for each score. Full rows also keep the judgements, from which details try other depths."""

    scores: tuple[QueryScore, ...]
    truth_columns = ("judgements.grade",)

    def joined(self, other: Statistic) -> "QueryScores | None":
        return (
            QueryScores(tuple(dict.fromkeys(self.scores + other.scores)))
            if isinstance(other, QueryScores)
            else None
        )

    def extract(self, batch: RankedBatch) -> Rows:
        columns: dict[str, Column] = {
            **scores_of(self.scores, batch.judgements, batch.retrieved, batch.catalogue_size),
            "judged": batch.judged,
            "answered": batch.judged & (batch.retrieved > 0),
            "retrieved": batch.retrieved,
            "judgements": batch.judgements,
        }
        sized = any(("collection_size", None) in score.options for score in self.scores)
        return Rows(batch.size, columns, {"catalogue": batch.catalogue_size} if sized else {})

    def compact(self, rows: Rows) -> Rows:
        return super().compact(self.terms(rows))

    def terms(self, rows: Rows) -> Rows:
        columns = {name: column for name, column in rows.columns.items() if name != "judgements"}
        return Rows(rows.size, columns, rows.facts)

    def details(self, scored: Scored) -> Details:
        cut = [(metric, rows) for metric, rows in scored if "k" in metric.options and "judgements" in rows]
        return {"by_depth": partial(_by_depth, cut)} if cut and cut[0][1]["retrieved"].any() else {}


def ranking_metrics(metrics: Sequence[ConfiguredMetric]) -> list[ConfiguredMetric]:
    return [metric for metric in metrics if isinstance(metric.measure.statistic, QueryScores)]


def score_of(metric: ConfiguredMetric) -> QueryScore:
    assert isinstance(metric.measure.statistic, QueryScores)
    return metric.measure.statistic.scores[0]


def _by_depth(scored: Scored) -> Curves:
    curves: dict[str, Curve] = {}
    for metric, rows in scored:
        options = metric.definition.options
        chosen = {n: v for n, v in metric.options.items() if n != "k" and v != options[n].default}
        name = metric.definition.name + (f"({format_pairs(chosen)})" if chosen else "")
        if name not in curves:
            depths = _depths(int(rows["retrieved"].max()))
            totals = np.array([_total(score_of(metric), k, rows) for k in depths.tolist()])
            curves[name] = Curve(name, depths, totals / rows[counted_column(metric.options["missing"])].sum())
    return Curves("Metrics against k", "k", "Score", list(curves.values()))


def _depths(longest: int) -> Array:
    """Every depth to 10, then round ones, to the end of the longest list."""
    rounds = [step * 10**power for power in range(9) for step in (15, 20, 30, 50, 75, 100)]
    return np.array([k for k in (*range(1, 11), *rounds) if k < longest] + [longest])


def _total(score: QueryScore, k: int, rows: Rows) -> np.float64:
    cut = replace(score, options=tuple({**dict(score.options), "k": k}.items()))
    columns = scores_of([cut], rows.ragged("judgements"), rows["retrieved"], rows.facts.get("catalogue"))
    return np.float64(columns[cut.column][rows["judged"]].sum())


def counted_column(missing: str) -> str:
    return "answered" if missing == "skip" else "judged"


def mean_of(
    name: str, formula: Callable[..., Array], missing: str, *, yes_or_no: bool = False, **options: Setting
) -> Measure:
    """The mean over the queries of `formula(queries, **options)`, which is 0 for a query with no results."""
    score, counted = QueryScore(name, formula, tuple(options.items())), counted_column(missing)

    def proportion(rows: Rows) -> tuple[float, float]:
        return float(rows[score.column].sum()), float(rows[counted].sum())

    def facts(rows: Rows) -> Mapping[str, object]:
        return rows.facts if ("collection_size", None) in score.options else {}

    return ratio(
        QueryScores((score,)),
        score.column,
        counted,
        proportion=proportion if yes_or_no else None,
        facts=facts,
    )
