"""Scores from a table with a row a sample, such as a log of lm-evaluation-harness."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jaeda.core.arrays import as_coded, library_of
from jaeda.core.errors import InputError, listing, nearest, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.io.assigned import TAG, Assigned, AssignedTable
from jaeda.io.names import folded, is_key_name
from jaeda.io.sides import Side
from jaeda.io.sources import Kind
from jaeda.io.table_sides import read_side
from jaeda.io.tables import TableReader, first_rows

_VALUES = ("value", "score", "correct", "is_correct", "passed", "acc", "exact_match", "reward", "점수")
_IDS = ("id", "doc_id", "example_id", "item_id", "question_id", "problem_id", "task_id", "instance_id", "qid")
_SYSTEMS = ("model", "system", "model_name", "model_id", "method", "checkpoint")
_PARTS = ("subject", "task", "subset", "dataset", "benchmark", "benchmark_id", "language")
_QUESTIONS = ("question", "prompt", "problem")
_OF_LOGS = ("filter", "doc_hash")


def read_samples(table: TableReader, inputs: Inputs) -> Side:
    """Its values are "value", the user's tags, and "doc_hash" for a log that has it."""
    assigned, given = AssignedTable(table), inputs.keywords
    named = given.get("id_column")
    if named != "none" and not inputs.has_user_ids and (ids := _ids(assigned, named)):
        assigned.roles["id"] = Assigned("id", ids)
    column = _value_column(assigned, inputs)
    assigned.roles["value"] = Assigned(_kind_of(table, column), [column])
    assigned.roles |= {TAG + name: Assigned("id", [table.column(name)]) for name in inputs.columns}
    is_unnamed, has_ids = named is None and not inputs.has_user_ids, "id" in assigned.roles
    if is_unnamed and not has_ids:
        _take_unique_keys(assigned, inputs.is_only_batch)
    reading = assigned.reading()
    of_log = [name for name in _OF_LOGS if table.find("doc_id") and table.find(name)]
    wanted = dict.fromkeys([*of_log, *["filter"] * ("filter" in given)])
    assigned.roles |= {name: Assigned("text", [table.column(name)]) for name in wanted}
    side = replace(read_side(assigned), reading=reading)
    _warn_of_systems(assigned)
    if is_unnamed:
        (_warn_of_parts if has_ids else _warn_of_samples)(assigned)
    return _of_one_filter(side, given.get("filter")) if "filter" in wanted and side.size else side


def has_columns(scores: Mapping[object, object]) -> bool:
    """A dict may be named columns, or the scores of each id."""
    return any(folded(key) in (*_VALUES, *_IDS) for key in scores if isinstance(key, str))


def is_keyed_series(scores: Any) -> bool:
    """The index of a pandas Series holds ids only if its name says so, as after a groupby."""
    is_series = library_of(scores) == "pandas" and hasattr(scores, "to_frame") and hasattr(scores, "index")
    return is_series and any(is_key_name(str(name)) or name in _IDS for name in scores.index.names)


def _kind_of(table: TableReader, column: str) -> Kind:
    """Lists of samples may vary in length, and are then taken as they are."""
    lists = [cell for cell in table.sample(column) if isinstance(cell, list)]
    is_log = table.find("doc_id") and table.find("metrics")
    if is_log and lists and all(len(cell) == 2 and not isinstance(cell[0], bool) for cell in lists):
        raise InputError(
            f"In {table.name}, {quoted(column)} holds pairs such as {quoted(lists[0])}. The harness makes "
            "one number of them for the whole task, so they are no scores of items. Name another with "
            f"--value, or give the parts to their own task, as in --truth {column}.0 --pred {column}.1."
        )
    return "value" if len(set(map(len, lists))) > 1 else "number"


def _ids(assigned: AssignedTable, named: object) -> list[str]:
    if named is not None:
        return assigned.named(named)
    if len(found := assigned.usual(_IDS)) > 1 and found[0].lower() not in _IDS[:2]:
        raise InputError(
            f"Which column of {assigned.table.name} names the items? Give --id: {listing(found)}."
        )
    table = assigned.table
    return found[:1] or [name for own in table.names if (name := table.find(f"{own}.id"))][:1]


def _keys(assigned: AssignedTable, *more: str) -> list[str]:
    """The unused columns whose names say that they tell items apart."""
    names = assigned.table.names
    found = assigned.usual(name for name in names if is_key_name(name) or folded(name) in more)
    return [name for name in found if folded(name) not in _SYSTEMS]


def _take_unique_keys(assigned: AssignedTable, is_only_batch: bool) -> None:
    """A column such as sample_id, by which systems pair. One that repeats may as well name clusters."""
    table = assigned.table
    # A prompt may differ between systems, but the question does not.
    names = _keys(assigned) or assigned.usual(("question", "problem") if is_only_batch else ())
    if not (keys := [name for name in names if _is_unique(table, name)]):
        return
    if is_only_batch:  # Several count together, so that systems which disagree on one are refused.
        assigned.roles["id"] = Assigned("id", keys)
    else:
        warn(f"If {quoted(keys[0])} names the items in {table.name}, give --id {keys[0]}; if not, --id none.")


def _is_unique(table: TableReader, name: str) -> bool:
    try:
        return not table.read({name: "id"})[name].is_duplicated().any()
    except InputError:  # The column is not in use, so it may hold anything.
        return False


def _warn_of_systems(assigned: AssignedTable) -> None:
    names = assigned.usual(_SYSTEMS)[:1]
    piece = first_rows(assigned.table, names) if names else None
    if piece and len(systems := piece.frame.to_series().unique(maintain_order=True)) > 1:
        warn(
            f"The rows of {assigned.table.name} are scored together, but differ in {quoted(names[0])}: "
            f"{listing(systems, 3)}. To compare these, give --system {names[0]}."
        )


def _warn_of_parts(assigned: AssignedTable) -> None:
    """Each part of a benchmark may number its items anew."""
    (key,) = assigned.names("id")
    for name in assigned.usual(_PARTS):
        piece = first_rows(assigned.table, [key, name])
        if piece and piece.frame.n_unique() > piece.frame.to_series().n_unique():
            return warn(
                f"Rows of {assigned.table.name} with one {quoted(key)} count as samples of one item, but "
                f"differ in {quoted(name)}. If they are other items, give --id {name},{key}; "
                f"if not, --id {key}."
            )


def _warn_of_samples(assigned: AssignedTable) -> None:
    """Samples that pass for items make every interval too narrow."""
    table = assigned.table
    for name in _keys(assigned, *_QUESTIONS):
        if (piece := first_rows(table, [name])) and piece.frame.is_duplicated().any():
            return warn(
                f"Each row of {table.name} counts as an item, but {quoted(name)} repeats. If rows are "
                f"samples of one item, give --id {name}; if not, --id none."
            )


def _value_column(assigned: AssignedTable, inputs: Inputs) -> str:
    table = assigned.table
    if "value_column" in inputs.keywords:
        return table.column(str(inputs.keywords["value_column"]))
    listed = table.sample("metrics")[:1] if table.find("doc_id") and table.find("metrics") else []
    if listed and isinstance(listed[0], list) and listed[0]:  # A log lists its metrics, the main one first.
        return table.column(str(listed[0][0]))
    if len(found := assigned.usual(_VALUES) or assigned.spare(inputs.columns)) == 1:
        return found[0]
    headless = "" if table.has_header else " Its first row is read as data; --header reads it as names."
    raise InputError(
        f"Which column of {table.name} holds the scores? Name it with --value (value_column in Python): "
        f"{listing(found or table.names, 25)}.{headless}"
    )


def _of_one_filter(side: Side, wanted: object) -> Side:
    """A log has a row for each way in which an answer was extracted from the same response."""
    filters = as_coded(side.values["filter"])  # type: ignore[arg-type]
    if wanted is None:
        if len(filters.names) > 1:
            warn(
                f"The rows of {side.name} mix the filters {listing(filters.names)}, which count as samples "
                "of one item. Choose one with --filter NAME, or compare them with --system filter."
            )
        return side
    if wanted not in filters.names:
        raise InputError(f"{side.name} has no filter {quoted(wanted)}. {nearest(str(wanted), filters.names)}")
    return side.take(np.flatnonzero(filters.codes == filters.names.index(wanted)))
