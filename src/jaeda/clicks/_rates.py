"""Metrics of totals: the click-through rate, the log loss and the normalised entropy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from jaeda._kernels.resampling import weighted_totals
from jaeda.clicks._details import curve_details
from jaeda.clicks._rows import Clicks, Counted, are_plain_impressions, counts_like, masses
from jaeda.clicks._task import TASK
from jaeda.core.details import Details
from jaeda.core.errors import InputError
from jaeda.core.measure import Measure, Scorer, Value, Weights
from jaeda.core.metric import Scored
from jaeda.core.options import Help
from jaeda.core.rows import Array, Rows
from jaeda.core.threads import parallel_map, spans

__all__ = ["ctr", "log_loss", "normalized_entropy"]

_CHUNK = 1 << 16


class _ClickTotals(NamedTuple):
    clicks: Value
    non_clicks: Value
    loss: Value

    @property
    def impressions(self) -> Value:
        return self.clicks + self.non_clicks


@dataclass(frozen=True)
class _ClickCounts(Counted):
    def extract(self, batch: Clicks) -> Rows:
        return batch.rows()

    def compact(self, rows: Rows) -> Rows:
        totals = _totals(rows, None)
        return counts_like(
            rows, {"clicks": np.array([totals.clicks]), "non_clicks": np.array([totals.non_clicks])}
        )

    def pooled(self, rows: Rows) -> Rows | None:
        return None if "weight" in rows else self.compact(rows)


@dataclass(frozen=True)
class _ClickLosses(Counted):
    def extract(self, batch: Clicks) -> Rows:
        return batch.rows(pred=batch.probabilities("The log loss"))

    def compact(self, rows: Rows) -> Rows:
        return counts_like(
            rows, {name: np.array([total]) for name, total in _totals(rows, None)._asdict().items()}
        )

    def terms(self, rows: Rows) -> Rows | None:
        if "non_clicks" in rows:  # Such a row is many impressions, and those are what varies.
            return None
        return Rows(rows.size, dict(zip(_ClickTotals._fields, _by_cell(rows).sum(axis=1).T, strict=True)))

    def details(self, scored: Scored) -> Details:
        return curve_details(scored)


def _surprise(pred: Array, clicked: "Array | bool") -> Array:
    """−ln of the chance given to what happened, clipped at the prediction's epsilon as in scikit-learn."""
    least = float(np.finfo(pred.dtype if pred.dtype.kind == "f" else np.float64).eps)
    chances: Array = np.subtract(np.logical_not(clicked), pred, dtype=np.float64)
    np.clip(np.abs(chances, out=chances), least, 1 - least, out=chances)
    return np.negative(np.log(chances, out=chances), out=chances)


def _by_cell(rows: Rows) -> Array:
    """Clicks, non-clicks and loss, for each row's clicks and then for its non-clicks."""
    cells = np.zeros((rows.size, 2, 3))
    for kind, mass in enumerate(masses(rows)):
        cells[:, kind, kind] = mass
        if "pred" in rows:
            cells[:, kind, 2] = mass * _surprise(rows["pred"], kind == 0)
    return cells


def _totals(rows: Rows, weights: Weights) -> _ClickTotals:
    if weights is None:
        return rows.cached(_ClickTotals, lambda: _plain_totals(rows))
    if weights.ndim == 2:
        matrix = rows.cached((_by_cell, 2), lambda: _by_cell(rows).reshape(-1, 3))
    else:
        matrix = rows.cached((_by_cell, 1), lambda: _by_cell(rows).sum(axis=1))
    return _ClickTotals(*weighted_totals(weights.ravel(), matrix))


def _plain_totals(rows: Rows) -> _ClickTotals:
    def of_chunk(chunk: slice) -> tuple[float, float, float]:
        part = Rows(chunk.stop - chunk.start, {name: rows[name][chunk] for name in rows.columns})
        if are_plain_impressions(part):
            clicks = int(np.count_nonzero(part["clicks"]))
            return (
                clicks,
                part.size - clicks,
                _surprise(part["pred"], part["clicks"]).sum() if "pred" in part else 0,
            )
        clicked, others, loss = _by_cell(part).sum(axis=(0, 1))
        return clicked, others, part["loss"].sum() if "loss" in part else loss

    return _ClickTotals(*np.array(parallel_map(of_chunk, spans(rows.size, _CHUNK)), np.float64).sum(axis=0))


def _of_totals(
    statistic: Counted,
    finish: Callable[[_ClickTotals], Value],
    by_row: bool,
    proportion: Callable[[Rows], tuple[float, float] | None] | None = None,
) -> Measure:
    def prepare(rows: Rows) -> Scorer:
        return lambda weights: finish(_totals(rows, weights))

    def per_unit(rows: Rows) -> Array:
        return np.asarray(finish(_ClickTotals(*_by_cell(rows).sum(axis=1).T)))

    return Measure(
        statistic,
        prepare,
        swappable=True,
        per_unit=per_unit if by_row else None,
        proportion=proportion,
        of_totals=lambda sums: finish(_ClickTotals(*(sums[name] for name in _ClickTotals._fields))),
    )


def _trials(rows: Rows) -> tuple[float, float] | None:
    totals = _totals(rows, None)
    return None if "weight" in rows else (totals.clicks, totals.impressions)


@TASK.metric(
    bounds=(0, 1),
    better="higher",
    formula="Σ clicks ÷ Σ impressions",
    use="To measure what was shown. It needs no prediction, and it is not a mean of the rows' rates.",
    reference="statsmodels' proportion_confint, for its Wilson interval",
    undefined="without impressions",
)
def ctr(*, impressions: object = None, sample_weight: object = None) -> Measure:
    """The click-through rate: the share of impressions that were clicked."""
    return _of_totals(
        _ClickCounts(), lambda totals: totals.clicks / totals.impressions, True, proportion=_trials
    )


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="−Σ (clicks · ln p + non-clicks · ln(1 − p)) ÷ Σ impressions",
    use="When the probability itself is used, as in a bid. Compare it only on the same data.",
    reference="scikit-learn's log_loss",
    undefined="without impressions",
)
def log_loss(*, impressions: object = None, sample_weight: object = None) -> Measure:
    """The mean negative log-likelihood of an impression, in nats."""
    return _of_totals(_ClickLosses(), lambda totals: totals.loss / totals.impressions, True)


@TASK.metric(
    bounds=(0, math.inf),
    better="lower",
    formula="log loss ÷ −(r ln r + (1 − r) ln(1 − r)), where r is the click-through rate",
    use="To compare log losses between data with different click rates. "
    "Always predicting that rate scores 1.",
    reference="He et al. (2014), Practical Lessons from Predicting Clicks on Ads at Facebook",
    undefined="when no impression or every impression is clicked",
)
def normalized_entropy(
    *,
    base_rate: Annotated[
        float | None,
        Help(
            "The rate r, such as that of the training data. By default, that of this data.",
            above=0,
            at_most=1,
        ),
    ] = None,
    impressions: object = None,
    sample_weight: object = None,
) -> Measure:
    """The log loss over the entropy of the click-through rate."""
    if base_rate == 1:
        raise InputError("base_rate must be below 1.")

    def finish(totals: _ClickTotals) -> Value:
        rates = np.array([totals.clicks, totals.non_clicks]) / totals.impressions
        rates = rates if base_rate is None else np.array([base_rate, 1 - base_rate])
        return totals.loss / totals.impressions / -(rates * np.log(rates)).sum(axis=0)

    return _of_totals(_ClickLosses(), finish, False)
