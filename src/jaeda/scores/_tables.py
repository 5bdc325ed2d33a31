"""Scores from a table with a row a sample, such as a log of lm-evaluation-harness."""

from dataclasses import replace

import numpy as np

from jaeda.core.arrays import as_coded
from jaeda.core.errors import InputError, listing, nearest, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.io.assignment import TAG, Assigned, AssignedTable
from jaeda.io.sides import Side
from jaeda.io.table_sides import read_side
from jaeda.io.tables import TableReader

_VALUES = ("value", "score", "correct", "is_correct", "passed", "acc", "exact_match", "reward", "점수")
_IDS = ("id", "doc_id", "example_id", "item_id", "question_id", "problem_id", "task_id", "instance_id")
_OF_LOGS = ("filter", "doc_hash")


def read_samples(table: TableReader, inputs: Inputs) -> Side:
    """Its values are "value", the user's tags, and "doc_hash" for a log that has it."""
    assigned, given = AssignedTable(table), inputs.keywords
    named = given.get("id_column")
    if named != "none" and not inputs.has_user_ids and (ids := _ids(assigned, named)):
        assigned.roles["id"] = Assigned("id", ids)
    assigned.roles["value"] = Assigned("number", [_value_column(assigned, inputs)])
    assigned.roles |= {TAG + name: Assigned("id", [table.column(name)]) for name in inputs.columns}
    reading = assigned.reading()
    of_log = [name for name in _OF_LOGS if table.find("doc_id") and table.find(name)]
    wanted = dict.fromkeys([*of_log, *["filter"] * ("filter" in given)])
    assigned.roles |= {name: Assigned("text", [table.column(name)]) for name in wanted}
    side = replace(read_side(assigned), reading=reading)
    return _of_one_filter(side, given.get("filter")) if "filter" in wanted and side.size else side


def _ids(assigned: AssignedTable, named: object) -> list[str]:
    if named is not None:
        return assigned.named(named)
    if len(found := assigned.usual(_IDS)) > 1 and found[0].lower() not in _IDS[:2]:
        raise InputError(
            f"Which column of {assigned.table.name} names the items? Give --id: {listing(found)}."
        )
    return found[:1]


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
