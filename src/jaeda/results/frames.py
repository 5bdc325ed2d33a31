"""Scores as one tidy frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaeda.results.result import Comparison, Result


_SCORE = {"system": str, "slice": str, "units": int, "metric": str, "label": str, "value": float}
_SCORE |= {"ci_low": float, "ci_high": float, "method": str, "signature": str}
_DIFFERENCE = {"baseline": str, "difference": float, "difference_ci_low": float, "difference_ci_high": float}
_DIFFERENCE |= {"test": str, "p_value": float, "p_adjusted": float}


def scores_frame(systems: Sequence[Result], comparison: Comparison | None = None) -> Any:
    """The columns are the same for all data: `slice` and `label` are null where they do not apply."""
    import polars as pl

    differences: dict[tuple[str, str | None, str], list[Any]] = {}
    for name, rows in [(None, comparison.comparisons), *comparison.slices.items()] if comparison else ():
        for row in rows:
            tested = [
                row.baseline,
                row.difference,
                *(row.ci or (None, None)),
                row.test,
                row.p_value,
                row.p_adjusted,
            ]
            differences[row.system, name, row.metric] = tested
    untested = [None] * len(_DIFFERENCE) if comparison else []
    records = [
        [
            *(system.name, name, part.units, spec, None if score.labels is None else str(label), *numbers),
            *(score.method, score.signature, *differences.get((system.name, name, spec), untested)),
        ]
        for system in systems
        for name, part in system._parts()
        for spec, score in part.metrics.items()
        for label, *numbers in score._entries()
    ]
    return pl.DataFrame(records, _SCORE | _DIFFERENCE if comparison else _SCORE, orient="row")
