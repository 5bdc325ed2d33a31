"""Intake for the tasks whose unit is a row: truth, prediction and extra columns, from any source.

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
            yield MyBatch(ids=examples.ids, columns=examples.columns, reading=examples.reading, ...)

Data that is not a table comes back untouched, at almost no cost, so the task still validates all of it and
compares lengths. From a table come NumPy arrays (two dimensions for several columns, or for a column of
lists), `Coded` for text, and lists for the kind "value". A frame is a table if a keyword names one of its
columns or if it comes alone, or if both sides are frames and one has ids or extra columns. Otherwise it is
data, such as a matrix.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaeda.core.arrays import (
    Place,
    as_labels,
    as_list,
    as_numbers,
    as_vector,
    at_index,
    frame_columns,
    require_same_length,
)
from jaeda.core.errors import InputError, listing, quoted
from jaeda.core.ids import Ids
from jaeda.core.inputs import Inputs
from jaeda.core.reading import BY_ID, BY_POSITION, ONE_SOURCE, Reading, SideReading
from jaeda.core.rows import Array
from jaeda.io.assigned import TAG
from jaeda.io.assignment import ColumnAssignment
from jaeda.io.names import folded, is_key_name
from jaeda.io.pairing import paired_rows
from jaeda.io.roles import Role, Roles
from jaeda.io.split import split_cells
from jaeda.io.table_sides import ArraySource
from jaeda.io.tables import TableReader, is_table, open_table

_CALLED = {"truth": "the truth", "pred": "the prediction"}
_NAMING = frozenset({"truth_column", "pred_column", "score_columns", "id_column"})


class Values(NamedTuple):
    values: Any
    place: Place = at_index
    names: Sequence[str] = ()
    """The table's columns that the values came from."""

    def vector(self, name: str, size: int | None = None) -> "Values":
        """The same as an array of one finite number a row. `size` is the length of the truth."""
        if len(self.names) > 1:
            flag = "--truth" if name == "the truth" else "--pred"
            raise InputError(f"Which column is {name}? Name it with {flag}: {listing(self.names)}.")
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

    ids: "Ids | None" = None
    columns: Mapping[str, Any] = {}
    reading: Reading | None = None
    missing: "Array | None" = None
    """Where `Roles.allows_missing`: the rows of the truth that the prediction leaves out."""


def read_examples(inputs: Inputs, roles: Roles) -> Iterable[Examples]:
    """One `Examples`; several if `inputs.in_pieces` and a file is large; none if a table has no rows."""
    truth, pred, keywords = inputs.truth, inputs.pred, inputs.keywords
    is_named = bool(inputs.columns) or (
        bool(keywords)
        and any(n in _NAMING or (n in roles.extra_columns and isinstance(keywords[n], str)) for n in keywords)
    )
    if (
        is_named
        or isinstance(truth, Path | TableReader)
        or isinstance(pred, Path | TableReader)
        or (is_table(truth) and (pred is None or _have_roles(truth, pred, roles)))
    ):
        return _from_tables(inputs, roles)
    if pred is None and not roles.pred.optional:
        raise InputError("The prediction is missing.")
    if not keywords:
        return (Examples(Values(truth), None if pred is None else Values(pred), {}),)
    extras = {name: Values(keywords[name]) for name in roles.extra_columns if name in keywords}
    if "split" in keywords:
        truth, pred = (
            _listed(side, role, inputs) for side, role in ((truth, roles.truth), (pred, roles.pred))
        )
    return (Examples(Values(truth), None if pred is None else Values(pred), extras),)


def _have_roles(truth: object, pred: object, roles: Roles) -> bool:
    """True if two tables in memory are more than matrices of values: one has ids or extra columns."""
    if not (is_table(truth) and is_table(pred)):
        return False
    usual = {name for role in roles.extra_columns.values() for name in role.usual}
    for table in (truth, pred):
        if isinstance(table, Path):
            continue
        if not hasattr(table, "shape") or not hasattr(table, "columns"):
            return True
        names = [str(name) for name in frame_columns(table)]
        if any(is_key_name(name) or folded(name) in usual for name in names):
            return True
    return False


def _assigned(inputs: Inputs, roles: Roles) -> ColumnAssignment:
    keywords = inputs.keywords
    by_name = (
        bool(inputs.columns or "id_column" in keywords)
        or any(isinstance(keywords.get(name), str) for name in roles.extra_columns)
        or _have_roles(inputs.truth, inputs.pred, roles)
    )

    def table(source: object, name: str, is_named: bool) -> TableReader | None:
        wanted = by_name or is_named or isinstance(source, Path | TableReader)
        return open_table(source, name, keywords, roles.formats) if wanted and is_table(source) else None

    truth = table(inputs.truth, "the truth", inputs.pred is None or "truth_column" in keywords)
    pred = table(inputs.pred, "the prediction", "pred_column" in keywords or "score_columns" in keywords)
    if inputs.pred is None and truth is None and not roles.pred.optional and not keywords.keys() & _NAMING:
        raise InputError("The prediction is missing.")
    return ColumnAssignment(inputs, roles, truth, pred)


def _from_tables(inputs: Inputs, roles: Roles) -> Iterator[Examples]:
    assignment = _assigned(inputs, roles)
    every_role = {"truth": roles.truth, "pred": roles.pred, **roles.extra_columns}
    loose = {name: given for name, given in inputs.keywords.items() if name in roles.extra_columns}
    loose = {name: given for name, given in loose.items() if not isinstance(given, str)}
    for part, side, given in (
        ("truth", assignment.truth, inputs.truth),
        ("pred", assignment.pred, inputs.pred),
    ):
        if side is None and given is not None:
            loose[part] = given
    arrays = {
        part: ArraySource(given, _CALLED.get(part, part), every_role[part].kind, inputs.in_pieces)
        for part, given in loose.items()
    }
    reading = _reading(assignment, arrays)
    assigned = {role: each for table in assignment.tables for role, each in table.roles.items()}
    for paired, ids, missing in paired_rows(assignment, arrays, roles.allows_missing, inputs.in_pieces):
        values = {
            role: Values(*paired[role], assigned[role].names if role in assigned else ()) for role in paired
        }
        for part in values.keys() & every_role.keys():
            if part in arrays or assigned[part].kind == "value":
                values[part] = values[part]._replace(
                    values=_listed(values[part].values, every_role[part], inputs)
                )
        columns = {
            name: as_labels(found.values, f"the column {quoted(name)}", place=found.place)
            for name in inputs.columns
            for found in [values[TAG + name]]
        }
        extras = {name: values[name] for name in roles.extra_columns if name in values}
        truth = values.get("truth", Values(None))
        yield Examples(
            truth, values.get("pred"), extras, assignment.are_scores, ids, columns, reading, missing
        )


def _listed(values: Any, role: Role, inputs: Inputs) -> Any:
    is_objects = isinstance(values, np.ndarray) and values.dtype.kind == "O" and values.ndim == 1
    if is_objects and (role.lists or role.kind == "value"):
        values = values.tolist()
    is_split = role.lists and "split" in inputs.keywords and values is not None
    return split_cells(as_list(values, "a side with split"), inputs.keywords) if is_split else values


def _reading(assignment: ColumnAssignment, arrays: Mapping[str, ArraySource]) -> Reading:
    truth, pred = assignment.truth, assignment.pred
    if truth and truth is pred:
        both = truth.reading() if "pred" in truth.roles else None
        return Reading(truth.reading(), both, ONE_SOURCE if both else None)
    sides: list[SideReading | None] = [
        table.reading() if table else arrays[part].reading if part in arrays else None
        for part, table in (("truth", truth), ("pred", pred))
    ]
    by_id = all(table and "id" in table.roles for table in (truth, pred))
    return Reading(sides[0], sides[1], BY_ID if by_id else BY_POSITION if all(sides) else None)
