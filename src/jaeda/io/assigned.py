"""A table, and the columns that its roles have taken."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jaeda.core.errors import InputError, quoted
from jaeda.core.reading import SideReading
from jaeda.io.names import ROW_NUMBERS, folded, is_key_name
from jaeda.io.sources import Kind
from jaeda.io.tables import TableReader

TAG = "column "
"""Begins the role of a column that the user named for `by`, `cluster` or `ids`."""


class Assigned(NamedTuple):
    kind: Kind
    names: list[str]


@dataclass
class AssignedTable:
    """The truth's table or the prediction's, and the columns that each role takes from it."""

    table: TableReader
    roles: dict[str, Assigned] = field(default_factory=dict)

    def names(self, role: str) -> list[str]:
        return self.roles[role].names if role in self.roles else []

    def used(self) -> set[str]:
        return {*self.table.source.settled, *(name for _, names in self.roles.values() for name in names)}

    def named(self, given: object) -> list[str]:
        """The columns in a keyword: a list, or text with commas unless one column is called just that."""
        if isinstance(given, list | tuple):
            names = [str(name) for name in given]
        else:
            names = [str(given)] if self.table.find(str(given)) is not None else str(given).split(",")
        found = [self.table.column(name) for name in names]
        if not found or len(set(found)) < len(found):
            raise InputError(f"Name each column once, not as in {quoted(given)}.")
        return found

    def usual(self, names: Iterable[str]) -> list[str]:
        """The unused columns that have one of these names, in the order of the names."""
        unused = [(folded(own), own) for own in self.table.names if own not in self.used()]
        return [
            own for name in dict.fromkeys(map(folded, names)) for spelled, own in unused if spelled == name
        ]

    def spare(self, reserved: Sequence[str]) -> list[str]:
        """The columns that have no role, and are not ids or row numbers."""
        taken = {*ROW_NUMBERS, *map(folded, [*self.used(), *reserved])}
        return [name for name in self.table.names if folded(name) not in taken and not is_key_name(name)]

    def reading(self) -> SideReading:
        columns: dict[str, list[str]] = {}
        for role in sorted(self.roles, key=lambda role: (role != "truth", role != "pred", role)):
            shown = "groups" if role.startswith(TAG) else "prediction" if role == "pred" else role
            columns.setdefault(shown, []).extend(self.names(role))
        return self.table.reading(columns)
