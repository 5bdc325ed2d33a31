"""From several systems' states to their comparison."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from jaeda.core.errors import InputError, collecting_warnings, listing, quoted, warn
from jaeda.core.progress import track
from jaeda.engine.scoring import Scores, System, scored, summarised_warnings
from jaeda.inference.formulas import holm
from jaeda.inference.paired import Pair, paired_tests
from jaeda.inference.settings import USUAL_LEVEL, Settings
from jaeda.results.result import Comparison, Difference, Result


def compared(systems: Sequence[System], settings: Settings) -> Comparison:
    """Each system against the first."""
    if any(system.state.compact for system in systems):
        raise InputError("A comparison pairs units, which keep_units=False discards.")
    if len(tasks := {system.plan.task.name for system in systems}) > 1:
        raise InputError(f"Cannot compare systems of different tasks: {listing(sorted(tasks))}.")
    level = settings.level or USUAL_LEVEL
    settings = replace(settings, level=level)
    with collecting_warnings():
        results = [scored(system, settings) for system in systems]
    for other in results[1:]:
        _check_pairing(results[0], other)
    with collecting_warnings() as said:
        differences = _adjusted(_differences(results, [system.name for system in systems], settings, True))
        of_slices: dict[str, list[Difference]] = {}
        with summarised_warnings() as slice_warnings:
            for name in track(results[0].slices, "Slices"):
                with slice_warnings.of(name):
                    parts = [result.slices[name] for result in results]
                    of_slices[name] = _differences(
                        parts, [system.name for system in systems], settings, False
                    )
        within_slices = _adjusted([row for rows in of_slices.values() for row in rows])
        for family in (differences, within_slices):
            _warn_of_few_resamples(family, settings.resamples, 1 - level)
    adjusted = iter(within_slices)
    slices = {name: [next(adjusted) for _ in rows] for name, rows in of_slices.items()}
    warnings: dict[str, None] = {}
    for system, result in zip(systems, results, strict=True):
        for message in result.warnings:
            named = (
                message
                if all(message in other.warnings for other in results)
                else f"{result.name}: {message}"
            )
            if named not in warnings and message not in system.warnings:
                warn(named)
            warnings[named] = None
    for message in said:
        warn(message)
    by_name = {result.name: result for result in results}
    return Comparison(tasks.pop(), by_name, differences, [*warnings, *said], level, slices)


def _check_pairing(baseline: Result, other: Result) -> None:
    names = f"{quoted(baseline.name)} and {quoted(other.name)}"
    these, those = baseline.ids, other.ids
    if (these is None) != (those is None):
        raise InputError(f"Cannot pair {names}: only one of them has ids.")
    if these is not None and those is not None and these != those:
        for has, lacks, ids in (
            (baseline, other, {*these} - {*those}),
            (other, baseline, {*those} - {*these}),
        ):
            if ids:
                raise InputError(
                    f"The systems' ids differ: {quoted(has.name)} has {listing(sorted(ids))}, "
                    f"which {quoted(lacks.name)} lacks."
                )
    if baseline.units != other.units:
        raise InputError(f"Cannot pair {names}: they have {baseline.units} and {other.units} units.")
    sizes = [{name: part.units for name, part in result.slices.items()} for result in (baseline, other)]
    if sizes[0] != sizes[1]:
        raise InputError(f"Cannot pair {names}: their slices differ.")


def _differences(
    results: Sequence[Result], names: Sequence[str], settings: Settings, whole: bool
) -> list[Difference]:
    baseline, *others = (cast(Scores, result._rows).subjects() for result in results)
    pairs: list[tuple[str, Pair]] = []
    for name, subjects in zip(names[1:], others, strict=True):
        shared = [spec for spec in baseline if spec in subjects]
        if not shared:
            raise InputError(f"{quoted(names[0])} and {quoted(name)} have no metric in common.")
        for spec in shared:
            if baseline[spec].metric.options != subjects[spec].metric.options:
                raise InputError(f"{quoted(names[0])} and {quoted(name)} have different options for {spec}.")
            if not np.ndim(baseline[spec].value) and not np.ndim(subjects[spec].value):
                pairs.append((name, Pair(baseline[spec], subjects[spec])))
            elif whole:
                warn(f"{spec} is not one number, so the systems are not tested on it.")
    paired_tests([pair for _, pair in pairs], settings, strict=whole)
    return [
        Difference(p.spec, names[0], name, p.difference, p.ci, p.test, p.p_value, None) for name, p in pairs
    ]


def _adjusted(rows: Sequence[Difference]) -> list[Difference]:
    return [
        replace(row, p_adjusted=p) for row, p in zip(rows, holm([row.p_value for row in rows]), strict=True)
    ]


def _warn_of_few_resamples(rows: Sequence[Difference], resamples: int, alpha: float) -> None:
    """A resampled p-value has a floor, which Holm's adjustment multiplies by the number of tests."""
    floors = {"randomization": 1 / (resamples + 1), "bootstrap": 2 / (resamples + 1)}
    tested = [row for row in rows if row.p_value is not None]
    if any(row.p_value == floors.get(str(row.test)) and (row.p_adjusted or 0) > alpha for row in tested):
        warn(
            f"{resamples:,} resamples are too few to show a difference after the adjustment for "
            f"{len(tested):,} tests. Raise resamples to {round(10 * len(tested) / alpha):,}."
        )
