"""Whether two systems differ on the same units."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jaeda.core.errors import InputError, collecting_warnings, warn
from jaeda.core.measure import Placements
from jaeda.core.rows import Array, Rows, concatenate
from jaeda.inference.bootstrap import Estimate, bootstrap
from jaeda.inference.design import MetricSample, ResamplingScheme, by_design, replicates, seeds
from jaeda.inference.formulas import critical_z, delong_error, mcnemar, normal_p, paired_t
from jaeda.inference.settings import Settings

_NEEDS = {
    "randomization": "counts that can be swapped between the systems (raw scores differ in scale)",
    "t": "a metric that is a plain mean over the units",
    "mcnemar": "a share of independent units that are each right or wrong",
    "delong": "a binary AUC with two examples of each class, without weights or clusters",
}


@dataclass
class Pair:
    """One metric on two systems. `paired_tests` fills in the rest."""

    baseline: MetricSample
    system: MetricSample
    test: str | None = None
    ci: tuple[float, float] | None = None
    p_value: float | None = None

    @property
    def difference(self) -> float:
        difference = float(self.system.value - self.baseline.value)
        return 0.0 if abs(difference) <= self.rounding else difference

    @property
    def spec(self) -> str:
        return self.baseline.metric.spec

    @property
    def rounding(self) -> float:
        """Differences this small are ties."""
        sizes = [abs(side.value) for side in (self.baseline, self.system) if math.isfinite(side.value)]
        return 1e-12 * max(sizes, default=0.0)


def paired_tests(pairs: Sequence[Pair], settings: Settings, *, strict: bool = True) -> None:
    """A test that suits none of the metrics is an error if `strict`; else those get their usual one."""
    assert settings.level is not None
    for pair in pairs:
        if math.isinf(pair.baseline.value) or math.isinf(pair.system.value):
            warn(f"{pair.spec} is infinite for a system, so its difference is not tested.")
    pairs = [p for p in pairs if not p.baseline.metric.definition.no_interval and math.isfinite(p.difference)]
    designs = [ResamplingScheme.of(pair.baseline, pair.baseline.rows) for pair in pairs]
    for pair, design in zip(pairs, designs, strict=True):
        if not design.same_as(ResamplingScheme.of(pair.system, pair.system.rows)):
            raise InputError(
                f"Cannot pair the systems on {pair.spec}: their clusters, groups or counts differ."
            )
    testable = [(pair, design) for pair, design in zip(pairs, designs, strict=True) if design.draws > 1]
    with collecting_warnings(), np.errstate(all="ignore"):
        for pair, design in testable:
            _choose_test(pair, design, settings)
    if unsuited := dict.fromkeys(pair.spec for pair, _ in testable if settings.test not in (None, pair.test)):
        needs = _NEEDS[str(settings.test)]
        message = f"test={settings.test} needs {needs}, so it does not suit {', '.join(unsuited)}."
        if strict and all(pair.test != settings.test for pair, _ in testable):
            raise InputError(f"{message} Use test=bootstrap.")
        warn(f"{message} The usual test is used there.")
    _bootstrap([(pair, design) for pair, design in testable if pair.ci is None], settings)
    _randomize([(pair, design) for pair, design in testable if pair.test == "randomization"], settings)


def _choose_test(pair: Pair, design: ResamplingScheme, settings: Settings) -> None:
    closed_form = {"t": _t, "mcnemar": _mcnemar, "delong": _delong}.get(str(settings.test))
    if closed_form and settings.level:
        closed_form(pair, design, settings.level)
    if pair.p_value is not None:
        pair.test = settings.test
    else:
        pair.test = "bootstrap" if settings.test == "bootstrap" or _stacked(pair) is None else "randomization"


def _unit_scores(pair: Pair, design: ResamplingScheme) -> "tuple[Array, Array, Array] | None":
    """Both systems' scores on the units that count, and those units; None unless the metric is their mean."""
    scores = []
    for side in (pair.baseline, pair.system):
        if side.metric.measure.per_unit is None or design.cells is not None:
            return None
        scores.append(np.asarray(side.metric.measure.per_unit(side.rows), np.float64))
    counted = ~np.isnan(scores[0]) & ~np.isnan(scores[1])
    for values, side in zip(scores, (pair.baseline, pair.system), strict=True):
        if not counted.any() or not math.isclose(
            values[counted].mean(), side.value, rel_tol=1e-9, abs_tol=1e-15
        ):
            return None
    return scores[0][counted], scores[1][counted], counted


def _t(pair: Pair, design: ResamplingScheme, level: float) -> None:
    if scores := _unit_scores(pair, design):
        before, after, counted = scores
        pair.p_value, half = paired_t(
            after - before, None if design.groups is None else design.groups[counted], level
        )
        pair.ci = _within_range(pair, pair.difference - half, pair.difference + half)


def _mcnemar(pair: Pair, design: ResamplingScheme, level: float) -> None:
    if design.groups is None and (scores := _unit_scores(pair, design)):
        before, after, _ = scores
        if np.isin([before, after], pair.baseline.metric.definition.bounds).all():
            pair.p_value = mcnemar(int((after > before).sum()), int((after < before).sum()))


def _delong(pair: Pair, design: ResamplingScheme, level: float) -> None:
    before, after = (
        side.metric.measure.placements and side.metric.measure.placements(side.rows)
        for side in (pair.baseline, pair.system)
    )
    if design.groups is not None or not before or not after:
        return
    if before.positives.shape != after.positives.shape or before.negatives.shape != after.negatives.shape:
        raise InputError(f"Cannot pair the systems on {pair.spec}: their truths differ.")
    error = delong_error(Placements(after[0] - before[0], after[1] - before[1], before[2], before[3]))
    if not math.isnan(error):
        half = critical_z(level) * error
        pair.p_value = normal_p(pair.difference, error)
        pair.ci = _within_range(pair, pair.difference - half, pair.difference + half)


def _within_range(pair: Pair, low: float, high: float) -> tuple[float, float]:
    bottom, top = pair.baseline.metric.definition.bounds
    return max(low, bottom - top), min(high, top - bottom)


def _bootstrap(pairs: Sequence[tuple[Pair, ResamplingScheme]], settings: Settings) -> None:
    def difference_under(pair: Pair) -> Callable[[Array], float]:
        before, after = (side.metric.measure.prepare(side.rows) for side in (pair.baseline, pair.system))
        return lambda weights: after(weights) - before(weights)

    with collecting_warnings(), np.errstate(all="ignore"):
        estimates = [Estimate(design, difference_under(pair), pair.difference) for pair, design in pairs]
    for (pair, design), drawn in zip(pairs, bootstrap(estimates, settings), strict=True):
        pair.ci = drawn.low, drawn.high
        if drawn.undefined:
            warn(
                f"The difference in {pair.spec} is undefined on {drawn.undefined:,} of "
                f"{settings.resamples:,} resamples, which are left out."
            )
        if pair.test == "bootstrap":
            # The level at which the percentile interval would just reach 0.
            values = drawn.values[~np.isnan(drawn.values)]
            beyond = min(int((values <= pair.rounding).sum()), int((values >= -pair.rounding).sum()))
            # Between equal systems, all n draws lean one way, and so every resample does, 2 times in 2^n.
            pair.p_value = min(1.0, max(2 * (beyond + 1) / (len(values) + 1), 0.5 ** (design.draws - 1)))


def _stacked(pair: Pair) -> Rows | None:
    """The baseline's rows above the system's, if they may be swapped."""
    if not pair.baseline.metric.measure.swappable:
        return None
    before, after = pair.baseline.rows, pair.system.rows
    try:
        return after.cached(before, lambda: concatenate([before, after]))
    except InputError:  # The predictions come in different forms, such as labels and scores.
        return None


def _randomize(pairs: Sequence[tuple[Pair, ResamplingScheme]], settings: Settings) -> None:
    def difference_under(pair: Pair) -> Callable[[Array], float]:
        stacked = _stacked(pair)
        assert stacked is not None
        with collecting_warnings(), np.errstate(all="ignore"):
            scorer = pair.baseline.metric.measure.prepare(stacked)
        return lambda sides: scorer(sides[1]) - scorer(sides[0])

    for design, members in by_design([design for _, design in pairs]):

        def sides(seed: int, design: ResamplingScheme = design) -> Array:
            swapped = design.swap(seed)
            kept = 1 - swapped
            return np.concatenate([kept, swapped, swapped, kept]).reshape(2, -1, *swapped.shape[1:])

        scorers = [difference_under(pairs[member][0]) for member in members]
        drawn = replicates(sides, seeds(settings.seed, settings.resamples, 1), scorers, "Swapping")
        for member, values in zip(members, drawn, strict=True):
            pair = pairs[member][0]
            # An undefined swap counts against significance.
            as_large = int((~(np.abs(values) < abs(pair.difference) - pair.rounding)).sum())
            pair.p_value = (as_large + 1) / (len(values) + 1)
