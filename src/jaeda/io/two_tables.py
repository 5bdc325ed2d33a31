"""What only shows when the truth and the prediction are two tables: their key, and their contradictions."""

from collections.abc import Sequence

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.io.assigned import AssignedTable
from jaeda.io.names import folded, is_id_name, is_key_name
from jaeda.io.roles import Roles

_NEVER_KEYS = ("score", "rank", "weight", "sample_weight")


def refuse_swapped(truth: AssignedTable, pred: AssignedTable, roles: Roles) -> None:
    mine, theirs = truth.names("truth"), pred.names("pred")
    crossed = roles.pred.goes_by(mine) and roles.truth.goes_by(theirs)
    if crossed and not roles.truth.goes_by(mine) and not roles.pred.goes_by(theirs):
        raise InputError(
            f"The files look swapped: {truth.table.name} has {quoted(mine[0])} and {pred.table.name} has "
            f"{quoted(theirs[0])}. Give the truth first, or name its column with --truth."
        )


def warn_of_headers(truth: AssignedTable, pred: AssignedTable, roles: Roles) -> None:
    """If both files are read wrongly alike, their lengths agree and nothing else would tell."""
    one, other = truth.table, pred.table
    if not (one.header_in_doubt and other.header_in_doubt) or one.has_header != other.has_header:
        return
    if not one.has_header:
        warn(
            f"{one.name} and {other.name} begin with 0, which is read as a value. If it is pandas' "
            "header, give --header; if not, --no-header."
        )
    elif not roles.truth.goes_by(one.names) and not roles.pred.goes_by(other.names):
        warn(
            f"The first lines of {one.name} and {other.name} are read as headers: "
            f"{listing(one.names + other.names)}. If they are values, give --no-header; if not, --header."
        )


def warn_of_second_truth(truth: AssignedTable, pred: AssignedTable) -> None:
    names = truth.names("truth")
    if (
        len(names) == 1
        and "pred" in pred.roles
        and truth.roles["truth"].kind != "value"
        and pred.usual(names)
    ):
        from jaeda.io.agreement import warn_if_truth_differs

        keys = truth.names("id"), pred.names("id")
        warn_if_truth_differs(truth.table, pred.table, names[0], keys, pred.names("pred")[0])


def key_of_both(
    truth: AssignedTable, pred: AssignedTable, roles: Roles
) -> tuple[Sequence[str], Sequence[str]] | None:
    """Two tables that carry the same ids must not be paired by position against those ids."""
    scored = {folded(name) for each in (truth, pred) for name in each.names("truth") + each.names("pred")}
    mine, theirs = (
        [n for n in each.table.names if folded(n) not in scored and n not in each.table.source.settled]
        for each in (truth, pred)
    )
    shared = [name for name in mine if folded(name) in set(map(folded, theirs))]
    spare = _possible_keys(truth, mine, roles), _possible_keys(pred, theirs, roles)
    if not all(spare) and not shared:
        return None
    from jaeda.io.keys import shared_key

    if roles.keeps_ids:
        return shared_key(truth.table, pred.table, spare, [], list(filter(is_key_name, shared)))
    return shared_key(truth.table, pred.table, spare, _key_by_name(shared, roles.key), shared)


def _possible_keys(side: AssignedTable, names: Sequence[str], roles: Roles) -> list[str]:
    usual = (name for role in (roles.truth, roles.pred, roles.score) if role for name in role.usual)
    never = set(map(folded, (*_NEVER_KEYS, *usual, *side.used())))
    return [
        name for name in names if name in side.names("id") or is_key_name(name) or folded(name) not in never
    ]


def _key_by_name(shared: Sequence[str], usual: Sequence[str]) -> list[str]:
    key = [name for name in shared if folded(name) == "id"]
    if not key and usual and set(map(folded, usual)) <= set(map(folded, shared)):
        key = list(usual)
    return key or list(filter(is_id_name, shared)) or list(filter(is_key_name, shared))
