"""Which column of which table plays each role."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaeda.core.errors import InputError, listing, nearest, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.io.examples import have_roles
from jaeda.io.roles import Role, Roles
from jaeda.io.tables import ROW_NUMBERS, Kind, TableReader, folded, is_id_name, is_table, open_table

_KEY_NAMES = (
    *("idx", "guid", "uuid", "filename", "file_name", "fname", "file", "image_name"),
    *("user", "item", "uid", "iid", "userid", "itemid", "movieid"),
)
"""Columns that name a row, in files that have no id."""


@dataclass
class Side:
    """The truth's table or the prediction's, and the columns that each role takes from it."""

    table: TableReader
    roles: dict[str, tuple[Kind, list[str]]] = field(default_factory=dict)

    def used(self) -> set[str]:
        return {name for _, names in self.roles.values() for name in names}

    def split(self, given: Any) -> list[str]:
        """The names in a keyword: a list, or text with commas unless one column is called just that."""
        if isinstance(given, list | tuple):
            names = [str(name) for name in given]
        else:
            names = [str(given)] if self.table.find(str(given)) is not None else str(given).split(",")
        found = [self.table.column(name) for name in names]
        if not found or len(set(found)) < len(found):
            raise InputError(f"Name each column once, not as in {quoted(given)}.")
        return found

    def usual(self, names: Sequence[str]) -> list[str]:
        wanted = set(map(folded, names))
        return [name for name in self.table.names if folded(name) in wanted and name not in self.used()]

    def spare(self, reserved: Sequence[str]) -> list[str]:
        """The columns that have no role, and are not ids or row numbers."""
        taken = {*ROW_NUMBERS, *_KEY_NAMES, *map(folded, [*self.used(), *reserved])}
        return [name for name in self.table.names if folded(name) not in taken and not is_id_name(name)]


class ColumnAssignment:
    """`truth` and `pred` are None for a side that is not a table, and one object if one table has both."""

    def __init__(self, inputs: Inputs, roles: Roles) -> None:
        self._keywords = keywords = inputs.keywords
        named = [name for name in roles.extra_columns if isinstance(keywords.get(name), str)]
        by_name = bool(named or inputs.columns or "id_column" in keywords) or have_roles(
            inputs.truth, inputs.pred, roles
        )
        pred_named = "pred_column" in keywords or "score_columns" in keywords
        alone = inputs.pred is None
        self.truth = self._side(inputs.truth, "the truth", by_name or alone or "truth_column" in keywords)
        self.pred = self.truth if alone else self._side(inputs.pred, "the prediction", by_name or pred_named)
        self.sides = [side for side in (self.truth, None if alone else self.pred) if side]
        self.are_scores = False
        self.has_ids = keywords.get("id_column", "none") != "none"
        for side in self._tables("id_column") if self.has_ids else ():
            side.roles["id"] = ("id", side.split(keywords["id_column"]))
        for name in named:
            self._further(
                name,
                keywords[name],
                roles.extra_columns[name].kind,
                roles.extra_columns[name].with_prediction,
            )
        self._named_sides(roles)
        for name, role in roles.extra_columns.items():
            for side in self._ordered(role.with_prediction) if name not in keywords else ():
                if len(found := side.usual(role.usual)) == 1:
                    side.roles[name] = (role.kind, found)
                    break
        self._unnamed_sides(roles, inputs.columns)
        if len(self.sides) == 2 and "id_column" not in keywords:
            self._shared_key(roles.key)
        if len(self.sides) == 2 and "truth_column" not in keywords:
            self._warn_of_headers(roles)
        if len(self.sides) == 2 and not pred_named:
            self._warn_of_second_truth()
        for name in inputs.columns:
            self._further(f"column {name}", name, "id", False)  # As numbers, 1.1 and 1.10 would be one slice.

    def _side(self, value: Any, name: str, by_name: bool) -> Side | None:
        is_named = is_table(value) and (by_name or isinstance(value, Path))
        return Side(open_table(value, name, self._keywords)) if is_named else None

    def _tables(self, keyword: str) -> list[Side]:
        if not self.sides:
            raise InputError(
                f"{keyword} names a column, but the input is not a table. Pass the values instead."
            )
        return self.sides

    def _ordered(self, prediction_first: bool) -> list[Side]:
        return self.sides[::-1] if prediction_first else self.sides

    def _further(self, role: str, name: str, kind: Kind, prediction_first: bool) -> None:
        self._tables(quoted(name))
        for side in self._ordered(prediction_first):
            if (found := side.table.find(name)) is not None:
                side.roles[role] = (kind, [found])
                return
        tables = " or ".join(side.table.name for side in self.sides)
        known = [own for side in self.sides for own in side.table.names if own]
        raise InputError(f"There is no column {quoted(name)} in {tables}. {nearest(name, known)}")

    def _named_sides(self, roles: Roles) -> None:
        if "pred_column" in self._keywords and "score_columns" in self._keywords:
            raise InputError("A system has one prediction: name it with --pred or with --score, not both.")
        self.are_scores = "score_columns" in self._keywords
        for keyword, side, part, role in (
            ("truth_column", self.truth, "truth", roles.truth),
            ("pred_column", self.pred, "pred", roles.pred),
            ("score_columns", self.pred, "pred", roles.score or roles.pred),
        ):
            if keyword in self._keywords:
                given = self._keywords[keyword]
                if side is None:
                    raise InputError(
                        f"{keyword} names the column {quoted(given)}, but its input is not a table."
                    )
                side.roles[part] = (role.kind, side.split(given))

    def _unnamed_sides(self, roles: Roles, reserved: Sequence[str]) -> None:
        truth, pred = self.truth, self.pred
        if truth and "truth" not in truth.roles:
            found = truth.usual(roles.truth.usual)
            if not found and (truth is not pred or roles.pred.optional):
                found = _sole(truth, reserved)
            if not found and truth is not pred and (other := truth.usual(roles.pred.usual)):
                raise InputError(
                    f"{truth.table.name} has the column {quoted(other[0])} but no truth. "
                    "Give the truth first and "
                    "the prediction second, or name the column with --truth."
                )
            if not found or (len(found) > 1 and truth.table.has_header):
                raise _unclear(truth, "truth", "--truth", found)
            truth.roles["truth"] = (roles.truth.kind, found)
        if pred and "pred" not in pred.roles:
            self._unnamed_prediction(pred, roles, reserved)
        if (
            truth
            and pred
            and truth is not pred
            and "pred" in pred.roles
            and "truth_column" not in self._keywords
        ):
            (_, mine), (_, theirs) = truth.roles["truth"], pred.roles["pred"]
            if _named_as(mine, roles.pred) and _named_as(theirs, roles.truth):
                raise InputError(
                    f"The files look swapped: {truth.table.name} has {quoted(mine[0])} and "
                    f"{pred.table.name} has "
                    f"{quoted(theirs[0])}. Give the truth first, or name its column with --truth."
                )

    def _unnamed_prediction(self, pred: Side, roles: Roles, reserved: Sequence[str]) -> None:
        found, kind = pred.usual(roles.pred.usual), roles.pred.kind
        scores = pred.usual(roles.score.usual) if roles.score else []
        if found and scores and roles.needs_scores:
            raise _unclear(pred, "score", "--score", [*scores, *found])
        if not found and roles.score and scores:
            found, kind, self.are_scores = scores, roles.score.kind, True
        if not found and pred is self.truth and roles.pred.optional:
            return
        only_further = not pred.spare(reserved) and not set(pred.roles).isdisjoint(roles.extra_columns)
        if not found and only_further and roles.pred.optional:
            return
        if not found and pred is not self.truth:
            found = _sole(pred, reserved)
            truths = self.truth.roles["truth"][1] if self.truth else []
            if not found and sorted(map(folded, pred.spare(reserved))) == sorted(map(folded, truths)):
                found = [pred.table.column(name) for name in truths]
        elif len(found) > 1:
            raise _unclear(pred, "prediction", "--pred", found)
        if not found or (len(found) > 1 and pred.usual(roles.pred.usual)):
            raise _unclear(pred, "prediction", "--pred or --score" if roles.score else "--pred", found)
        pred.roles["pred"] = (kind, found)

    def _warn_of_headers(self, roles: Roles) -> None:
        """If both files are read wrongly alike, their lengths agree and nothing else would tell."""
        truth, pred = (side.table for side in self.sides)
        if not (truth.header_in_doubt and pred.header_in_doubt) or truth.has_header != pred.has_header:
            return
        if not truth.has_header:
            warn(
                f"{truth.name} and {pred.name} begin with 0, which is read as a value. "
                "If it is pandas' header, remove it."
            )
        elif not _named_as(truth.names, roles.truth) and not _named_as(pred.names, roles.pred):
            warn(
                f"The first lines of {truth.name} and {pred.name} are read as headers: "
                f"{listing(truth.names + pred.names)}."
            )

    def _shared_key(self, usual: Sequence[str]) -> None:
        """Two files that carry the same ids must not be paired by position against those ids."""
        truth, pred = self.sides
        taken = {
            folded(name)
            for side in self.sides
            for part in ("truth", "pred")
            for name in side.roles.get(part, ("", []))[1]
        }
        theirs = set(map(folded, pred.table.names)) - taken
        shared = [name for name in truth.table.names if folded(name) in theirs]
        key = [name for name in shared if folded(name) == "id"]
        if not key and usual and set(map(folded, usual)) <= set(map(folded, shared)):
            key = list(usual)
        key = key or list(filter(is_id_name, shared)) or [n for n in shared if folded(n) in _KEY_NAMES]
        for side in self.sides if key else ():
            side.roles["id"] = ("id", [side.table.column(name) for name in key])
        if shared and not key:
            from jaeda.io.agreement import warn_if_out_of_step

            warn_if_out_of_step(truth.table, pred.table, shared)

    def _warn_of_second_truth(self) -> None:
        truth, pred = self.sides
        names = truth.roles["truth"][1]
        if len(names) == 1 and "pred" in pred.roles and pred.usual(names):
            from jaeda.io.agreement import warn_if_truth_differs

            mine, theirs = (side.roles["id"][1] if "id" in side.roles else [] for side in self.sides)
            warn_if_truth_differs(truth.table, pred.table, names[0], (mine, theirs), pred.roles["pred"][1][0])


def _sole(side: Side, reserved: Sequence[str]) -> list[str]:
    """The only column left, or all the columns of a bare matrix."""
    spare = side.spare(reserved)
    numbered = spare == list(map(str, range(len(spare))))  # As pandas names the columns of an array.
    return spare if len(spare) == 1 or numbered or not side.table.has_header else []


def _named_as(names: Sequence[str], role: Role) -> bool:
    return len(names) == 1 and folded(names[0]) in map(folded, role.usual)


def _unclear(side: Side, part: str, flag: str, found: Sequence[str]) -> InputError:
    choices = listing(found or filter(None, side.table.names), 25)
    headless = "" if side.table.has_header else " Its first row is data, not a header."
    return InputError(
        f"Which column of {side.table.name} is the {part}?{headless} Name it with {flag}: {choices}."
    )
