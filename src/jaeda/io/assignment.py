"""Which column of which table plays each role."""

from collections.abc import Sequence
from dataclasses import replace

from jaeda.core.errors import InputError, listing, nearest, quoted, warn
from jaeda.core.inputs import Inputs
from jaeda.io import two_tables
from jaeda.io.assigned import TAG, Assigned, AssignedTable
from jaeda.io.names import folded, id_pairs
from jaeda.io.roles import Role, Roles
from jaeda.io.sources import Kind
from jaeda.io.tables import TableReader


class ColumnAssignment:
    """`truth` and `pred` are None for a side that is not a table, and one object if one table has both."""

    def __init__(
        self, inputs: Inputs, roles: Roles, truth: TableReader | None, pred: TableReader | None
    ) -> None:
        self._keywords, self._roles, self._reserved = inputs.keywords, roles, inputs.columns
        self.truth = AssignedTable(truth) if truth else None
        self.pred = self.truth if inputs.pred is None else AssignedTable(pred) if pred else None
        self.tables = [each for each in (self.truth, None if inputs.pred is None else self.pred) if each]
        self.are_scores = "score_columns" in self._keywords
        self._assign_ids()
        self.has_ids = any("id" in each.roles for each in self.tables)
        """True if the ids name the units, and do not only pair the rows."""

        self.ids_are_found = self.has_ids and roles.keeps_ids
        extras = roles.extra_columns
        for name, role in extras.items():
            if isinstance(self._keywords.get(name), str):
                self._assign_extra(name, self._keywords[name], role.kind, role.with_prediction)
        self._assign_named_sides()
        for name in [name for name in extras if name not in self._keywords]:
            self._find_extra(name, extras[name])
        self._find_truth()
        self._find_prediction()
        if len(self.tables) == 2:
            self._compare(*self.tables)
        for name in inputs.columns:
            self._assign_extra(TAG + name, name, "id", False)  # As numbers, 1.1 and 1.10 would be one slice.

    def _assign_ids(self) -> None:
        given = self._keywords.get("id_column")
        if given == "none":
            return
        keyed = [each for each in self.tables if not each.table.source.is_fixed]
        if given is not None and not keyed:
            raise _no_columns("--id", "id_column", given)
        for each in self.tables:
            if given is not None and each in keyed:
                is_whole_name = isinstance(given, str) and each.table.find(given) is not None
                names = given if is_whole_name else id_pairs(given)[each is not self.truth]
                each.roles["id"] = Assigned("id", each.named(names))
            elif self._roles.keeps_ids and (found := each.table.find("id")):
                each.roles["id"] = Assigned("id", [found])

    def _assign_extra(self, role: str, name: str, kind: Kind, prediction_first: bool) -> None:
        if not self.tables:
            raise InputError(
                f"{quoted(name)} names a column, but the input is not a table. Give the values themselves, "
                "or a side file with them."
            )
        for each in self.tables[::-1] if prediction_first else self.tables:
            if (found := each.table.find(name)) is not None:
                each.roles[role] = Assigned(kind, [found])
                return
        tables = " or ".join(each.table.name for each in self.tables)
        known = [own for each in self.tables for own in each.table.names if own]
        raise InputError(f"There is no column {quoted(name)} in {tables}. {nearest(name, known)}")

    def _find_extra(self, name: str, role: Role) -> None:
        for each in self.tables[::-1] if role.with_prediction else self.tables:
            if len(found := _candidates(each, role)) == 1:
                each.roles[name] = Assigned(role.kind, found)
                return

    def _assign_named_sides(self) -> None:
        roles, keywords = self._roles, self._keywords
        if "pred_column" in keywords and self.are_scores:
            raise InputError("A system has one prediction: name it with --pred or with --score, not both.")
        for keyword, flag, side, part, role in (
            ("truth_column", "--truth", self.truth, "truth", roles.truth),
            ("pred_column", "--pred", self.pred, "pred", roles.pred),
            ("score_columns", "--score", self.pred, "pred", roles.score or roles.pred),
        ):
            if keyword in keywords:
                if side is None or side.table.source.is_fixed:
                    raise _no_columns(flag, keyword, keywords[keyword])
                self._assign(side, part, role, side.named(keywords[keyword]))
        both = self.truth if roles.keeps_ids and self.truth is self.pred else None
        if both and (twice := set(both.names("truth")) & set(both.names("pred"))):
            raise InputError(
                f"The truth and the prediction are the same column of {both.table.name}, {listing(twice)}. "
                "Check --truth and --pred."
            )

    def _assign(self, side: AssignedTable, part: str, role: Role, names: list[str]) -> None:
        kind = role.kind
        if role.lists and len(names) == 1 and kind != "value":
            first = side.table.sample(names[0])
            has_texts = any(_is_list(cell) and any(isinstance(item, str) for item in cell) for cell in first)
            kind = "value" if has_texts or "split" in self._keywords else kind
        side.roles[part] = Assigned(kind, names)

    def _find_truth(self) -> None:
        truth, roles = self.truth, self._roles
        if truth is None or "truth" in truth.roles:
            return
        found = ["text"] if truth.table.source.is_fixed else self._unambiguous(truth, "truth", roles.truth)
        if not found and roles.truth.optional:
            return
        other = truth.usual(roles.pred.usual) if truth is not self.pred else []
        if not found and (truth is not self.pred or roles.pred.optional):
            found = self._sole(truth, roles.truth)
        if not found and other:
            raise InputError(
                f"{truth.table.name} has the column {quoted(other[0])} but no truth. Give the truth first "
                "and the prediction second, or name the column with --truth."
            )
        if not found or (len(found) > 1 and truth.table.has_header):
            raise self._unclear(truth, "truth", "--truth", found)
        self._assign(truth, "truth", roles.truth, found)

    def _find_prediction(self) -> None:
        pred, roles = self.pred, self._roles
        if pred is None or "pred" in pred.roles:
            return
        role, alone = roles.pred, pred is self.truth
        if pred.table.source.is_fixed:
            if alone:
                raise InputError("The prediction is missing.")
            return self._assign(pred, "pred", role, ["text"])
        if alone and role.ranked:  # Beside the truth, a name that suits either side is no prediction.
            role = replace(role, usual=[name for name in role.usual if name not in roles.truth.usual])
        found = self._unambiguous(pred, "prediction", role)
        scores = pred.usual(roles.score.usual) if roles.score else []
        if found and scores and roles.needs_scores:
            raise self._unclear(pred, "score", "--score", [*scores, *found])
        if not found and roles.score and scores:
            found, role, self.are_scores = scores, roles.score, True
        only_extras = not pred.spare(self._reserved) and not set(pred.roles).isdisjoint(roles.extra_columns)
        if not found and roles.pred.optional and (alone or only_extras):
            return
        if not found and not alone:
            found = self._sole(pred, role)
            truths = self.truth.names("truth") if self.truth else []
            if not found and sorted(map(folded, pred.spare(self._reserved))) == sorted(map(folded, truths)):
                found = [pred.table.column(name) for name in truths]
        elif len(found) > 1:
            raise self._unclear(pred, "prediction", "--pred", found)
        if not found:
            raise self._unclear(pred, "prediction", "--pred or --score" if roles.score else "--pred", found)
        self._assign(pred, "pred", role, found)

    def _unambiguous(self, side: AssignedTable, part: str, role: Role) -> list[str]:
        """A name such as "text" suits either side, so it may not be meant where a plainer one stands by."""
        found, others = _candidates(side, role), side.usual(role.usual)[1:]
        if role.ranked and others and self._roles.truth.goes_by(found) and self._roles.pred.goes_by(found):
            warn(
                f"The {part} of {side.table.name} is read from {quoted(found[0])}, not from "
                f"{listing(others)}. Choose with {'--truth' if part == 'truth' else '--pred'}."
            )
        return found

    def _sole(self, side: AssignedTable, role: Role) -> list[str]:
        """The only column left, or all the columns of a bare matrix."""
        spare = side.spare(self._reserved)
        numbered = spare == list(map(str, range(len(spare))))  # As pandas names the columns of an array.
        is_matrix = (numbered or not side.table.has_header) and not role.ranked
        return spare if len(spare) == 1 or is_matrix else []

    def _unclear(self, side: AssignedTable, part: str, flag: str, found: Sequence[str]) -> InputError:
        table, hint = side.table, ""
        if not table.has_header:
            hint = " Its first row is read as data; --header reads it as names."
        elif not table.source.has_types and not found:
            hint = " If its first row is data, give --no-header."
        missing = "The prediction is missing. " * (side is self.truth and part == "prediction" and not found)
        choices = listing(found or filter(None, table.names), 25)
        return InputError(
            f"{missing}Which column of {table.name} is the {part}? Name it with {flag}: {choices}."
            f"{hint}{'' if table.source.has_types else self._roles.advice}"
        )

    def _compare(self, truth: AssignedTable, pred: AssignedTable) -> None:
        keywords, roles = self._keywords, self._roles
        if "truth_column" not in keywords:
            two_tables.refuse_swapped(truth, pred, roles)
            two_tables.warn_of_headers(truth, pred, roles)
        is_settled = "id_column" in keywords or ("id" in truth.roles and "id" in pred.roles)
        if not is_settled and (key := two_tables.key_of_both(truth, pred, roles)):
            self.has_ids &= truth.names("id") == key[0] or pred.names("id") == key[1]
            for each, names in zip(self.tables, key, strict=True):
                each.roles["id"] = Assigned("id", [each.table.column(name) for name in names])
        if "pred_column" not in keywords and "score_columns" not in keywords:
            two_tables.warn_of_second_truth(truth, pred)


def _candidates(side: AssignedTable, role: Role) -> list[str]:
    return side.usual(role.usual)[: 1 if role.ranked else None]


def _is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1


def _no_columns(flag: str, keyword: str, given: object) -> InputError:
    return InputError(
        f"{flag} ({keyword} in Python) names the column {quoted(given)}, but its input is not a table, "
        "and has no keys."
    )
