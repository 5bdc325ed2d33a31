"""Warns when a column that two tables both have contradicts the way in which they are read."""

from collections.abc import Sequence

import polars as pl

from jaeda.core.errors import quoted, warn
from jaeda.io.names import ROW_NUMBERS, folded
from jaeda.io.tables import TableReader, first_rows

_MOST_COLUMNS = 8


def warn_if_out_of_step(truth: TableReader, pred: TableReader, shared: Sequence[str]) -> bool:
    """For tables that pair by position. Their first pieces stand for them, so large files stay cheap."""
    shared = shared[:_MOST_COLUMNS]
    mine, theirs = (first_rows(table, shared) if shared else None for table in (truth, pred))
    if mine is None or theirs is None:
        return False
    size = min(len(mine), len(theirs))
    for name, left, right in zip(shared, mine.frame.head(size), theirs.frame.head(size), strict=True):
        # pandas numbers new predictions from 0, while a test split keeps the numbers of the whole data.
        if folded(name) in ROW_NUMBERS and not left.sort().equals(right.sort()):
            continue
        if (index := _first_difference(left, right)) is not None:
            warn(
                f"Rows pair by position, but {quoted(name)} is {quoted(left[index])} at {mine.place(index)} "
                f"and {quoted(right[index])} at {theirs.place(index)}. "
                "Join them with --id COLUMN, or confirm the order with --id none."
            )
            return True
    return False


def warn_if_truth_differs(
    truth: TableReader, pred: TableReader, name: str, keys: tuple[Sequence[str], Sequence[str]], taken: str
) -> None:
    """A column named like the truth is either a copy of it, or the prediction instead of `taken`."""
    mine, theirs = first_rows(truth, [name, *keys[0]]), first_rows(pred, [name, *keys[1]])
    if mine is None or theirs is None:
        return
    left, right = mine.frame.head(len(theirs)), theirs.frame.head(len(mine))
    if key := left.columns[1:]:
        left, right = left.unique(key, keep="none"), right.unique(key, keep="none")
        left, right = (a.join(b, key, how="semi").sort(key) for a, b in ((left, right), (right, left)))
    if _first_difference(left.to_series(), right.to_series()) is not None:
        warn(
            f"The prediction is read from {quoted(taken)}, but {quoted(name)} in {pred.name} differs from "
            "the truth. If that is the prediction, name it with --pred."
        )


def _plain(text: pl.Series) -> pl.Series:
    """Formats spell one value in several ways: 1 and true, or a date with and without its midnight."""
    text = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    return text.str.replace(r"[ t](\d\d:\d\d:\d\d)(\.0+)?", " $1").str.strip_suffix(" 00:00:00")


def _first_difference(left: pl.Series, right: pl.Series) -> int | None:
    if left.equals(right):
        return None
    left, right = _plain(left), _plain(right)
    a, b = (side.cast(pl.Float64, strict=False) for side in (left, right))
    close = (a - b).abs() <= 1e-6 * a.abs() * (a != a.floor())  # A float may be saved with fewer digits.
    differs = ((left != right) & ~close.fill_null(False)).arg_true()
    return int(differs[0]) if len(differs) else None
