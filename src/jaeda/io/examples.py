"""Intake for the tasks whose unit is a row: truth, prediction and further data, from tables, .npy or memory.

    ROLES = Roles(
        truth=Role("label", TRUTH_NAMES),
        pred=Role("label", PRED_NAMES),
        score=Role("number", ("score", "probability")),        # only if the task has --score
        extra_columns={"sample_weight": Role("number")},
    )
    TASK = Task(..., keywords=(*TABLE_KEYWORDS, SCORE_COLUMNS, SAMPLE_WEIGHT), streams=True)

    def intake(inputs):
        for examples in read_examples(inputs, ROLES):
            truth = as_labels(examples.truth.values, "the truth", place=examples.truth.place)
            ...
            yield MyBatch(size=len(truth), ids=examples.ids, columns=examples.columns, ...)

Data that is not a table comes back untouched, at almost no cost, so the task still validates all of it and
compares lengths. From a table come NumPy arrays (two dimensions for several columns, or for a column of
lists), and `Coded` for text. A frame is a table if a keyword names one of its columns or if it comes alone,
or if both sides are frames and one has ids or further data. Otherwise it is data, such as a matrix.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaeda.core.arrays import Place, as_numbers, as_vector, at_index, require_same_length
from jaeda.core.errors import InputError
from jaeda.core.inputs import Inputs
from jaeda.core.reading import Reading
from jaeda.core.rows import Array, Coded
from jaeda.io.roles import Roles
from jaeda.io.tables import folded, is_id_name, is_table


class Values(NamedTuple):
    values: Any
    place: Place = at_index
    names: Sequence[str] = ()
    """The table's columns that the values came from."""

    def vector(self, name: str, size: int | None = None) -> "Values":
        """The same as an array of one finite number a row. `size` is the length of the truth."""
        array = as_vector(as_numbers(self.values, name, place=self.place), name)
        if size is not None:
            require_same_length(size, len(array), "the truth", name)
        return Values(array, self.place, self.names)


class Examples(NamedTuple):
    truth: Values
    pred: Values | None
    extra_columns: Mapping[str, Values]
    """Only what was given or found."""

    are_scores: bool = False
    """True if the prediction came from score columns."""

    ids: "Array | Coded | None" = None
    columns: Mapping[str, Any] = {}
    reading: Reading | None = None


_NAMING = frozenset({"truth_column", "pred_column", "score_columns", "id_column"})


def read_examples(inputs: Inputs, roles: Roles) -> Iterable[Examples]:
    """One `Examples`; several if `inputs.in_pieces` and a file is large; none if a table has no rows."""
    truth, pred, keywords = inputs.truth, inputs.pred, inputs.keywords
    if (
        isinstance(truth, Path)
        or isinstance(pred, Path)
        or inputs.columns
        or (is_table(truth) and (pred is None or have_roles(truth, pred, roles)))
        or (
            keywords
            and any(name in _NAMING or isinstance(keywords[name], str) for name in _own(keywords, roles))
        )
    ):
        from jaeda.io.pairing import read_tables

        return read_tables(inputs, roles)
    if pred is None and not roles.pred.optional:
        raise InputError("The prediction is missing.")
    extra_columns = (
        {name: Values(keywords[name]) for name in roles.extra_columns if name in keywords} if keywords else {}
    )
    return (Examples(Values(truth), None if pred is None else Values(pred), extra_columns),)


def have_roles(truth: Any, pred: Any, roles: Roles) -> bool:
    """True if two tables in memory are more than matrices of values: one has ids or further data."""
    if not (is_table(truth) and is_table(pred)):
        return False
    usual = {name for role in roles.extra_columns.values() for name in role.usual}
    for table in (truth, pred):
        if isinstance(table, Path):
            continue
        if not hasattr(table, "shape") or not hasattr(table, "columns"):
            return True
        names = [str(name) for name in getattr(table, "column_names", table.columns)]
        if any(is_id_name(name) or folded(name) in usual for name in names):
            return True
    return False


def _own(keywords: Mapping[str, Any], roles: Roles) -> list[str]:
    return [name for name in keywords if name in _NAMING or name in roles.extra_columns]
