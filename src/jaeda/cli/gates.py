"""What makes the command exit with 1."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jaeda.core.errors import InputError, listing, nearest_metric, quoted, warn
from jaeda.results.result import Result

if TYPE_CHECKING:
    from jaeda.results.comparison import Comparison


class Limit(NamedTuple):
    side: str
    spec: str
    value: float

    def breaches(self, system: Result) -> list[str]:
        if self.spec not in system:
            hint = nearest_metric(self.spec, system)
            raise InputError(f"--fail-{self.side}: there is no metric {quoted(self.spec)}. {hint}")
        return [
            f"{system.name}: {self.spec}{'' if label is None else f' of {label}'} is {value}, "
            f"which fails --fail-{self.side} {self.value:g}."
            for label, value, *_ in system[self.spec]._entries()
            if not (value >= self.value if self.side == "under" else value <= self.value)  # NaN fails both.
        ]


def limits_of(flags: Mapping[str, Any]) -> list[Limit]:
    limits = []
    for side in ("under", "over"):
        for word in flags[f"fail_{side}"] or ():
            spec, value = _assignment(word)
            if not spec or math.isnan(value):
                raise InputError(f"--fail-{side} takes SPEC=VALUE, such as f1=0.9, not {quoted(word)}.")
            limits.append(Limit(side, spec, value))
    return limits


def margin_of(words: Sequence[str] | None) -> float | dict[str, float] | None:
    if not words:
        return None
    margins = dict(map(_assignment, words))
    if (
        any(map(math.isnan, margins.values()))
        or len(margins) < len(words)
        or ("" in margins and len(words) > 1)
    ):
        raise InputError(f"--margin takes one number, or SPEC=VALUE for each metric, not {listing(words)}.")
    return margins.get("", margins)


def _assignment(word: str) -> tuple[str, float]:
    spec, _, number = word.rpartition("=")
    try:
        return spec.strip(), float(number)
    except ValueError:
        return spec.strip(), math.nan


def regressions(comparison: Comparison) -> Iterator[str]:
    """Where a system is worse than the first, or is not shown to be within the margin of it."""
    name, baseline = next(iter(comparison.systems.items()))
    rows = [row for row in comparison.comparisons if row.baseline == name and baseline[row.metric].better]
    untested = [row for row in rows if row.non_inferior is None and not row._tested]
    if len(untested) == len(rows):
        raise InputError("--fail-if-worse could never fail: no metric with a better direction was tested.")
    for row in untested:
        warn(f"--fail-if-worse passes over {row.metric} of {row.system}, which was not tested.")
    for row in rows:
        if row.non_inferior is False or (row.non_inferior is None and row.verdict == "worse"):
            finding = "significantly worse than" if row.non_inferior is None else "not shown non-inferior to"
            yield (
                f"{row.system} is {finding} {name} on {row.metric} (difference {row.difference:+.4g}), "
                "which fails --fail-if-worse."
                + " It could not be tested: leave it out with -m."
                * (not row._tested)
            )
