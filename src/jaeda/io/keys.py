"""Finds the columns that pair the rows of two tables by their values, whatever their names."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.forks import require_polars_threads
from jaeda.io.agreement import warn_if_out_of_step
from jaeda.io.names import folded, is_key_name
from jaeda.io.tables import TableReader, first_rows

Key: TypeAlias = tuple[Sequence[str], Sequence[str]]
"""Columns of the truth, and those of the prediction that stand for them."""

_MOST_COLUMNS = 12
_ADDED = r"^.*\p{L}.*[/\\]|\.[A-Za-z]\w{1,3}$|[ T]00:00:00(?:\.0+)?$"


class _Fingerprint(NamedTuple):
    values: tuple[int, int]
    """Equal for columns that have the same values in any order."""

    order: int


def shared_key(
    truth: TableReader, pred: TableReader, spare: Key, named: Sequence[str], watched: Sequence[str]
) -> Key | None:
    """None to pair by position, with a warning if the tables contradict that.

    `spare` are the columns without a role. `named` is the key that the names give, if any; it stands unless
    it repeats. The `watched` columns are in both tables, and should agree.
    """
    require_polars_threads("pair two tables")
    by_name = (named, named) if named else None
    if named and ((head := first_rows(truth, named)) is None or not head.frame.is_duplicated().any()):
        return by_name
    mine, theirs = _fingerprints(truth, spare[0], spare[1]), _fingerprints(pred, spare[1], spare[0])
    matches = [(a, b) for a in mine for b in theirs if mine[a].values == theirs[b].values]
    namesakes = [(a, b) for a, b in matches if _stem(a) == _stem(b)]
    matches = [pair for pair in matches if pair in namesakes or not _overlaps(pair, namesakes)]
    in_step = [(a, b) for a, b in matches if mine[a].order == theirs[b].order]
    # A column that has its twin in the same order is not also a shuffle of another one.
    moved = [pair for pair in matches if not _overlaps(pair, in_step)]
    if moved:
        key, doubtful = _key_among(truth, pred, matches, moved)
        if key:
            return key
        if doubtful and not named:
            _warn_of_order(truth, pred, doubtful)
            return None
    if not named and not warn_if_out_of_step(truth, pred, watched):
        _warn_of_like_ids(truth, pred, _unmatched(spare, matches))
    return by_name


def _unmatched(spare: Key, matches: Sequence[tuple[str, str]]) -> Key:
    lefts, rights = {a for a, _ in matches}, {b for _, b in matches}
    return [a for a in spare[0] if a not in lefts], [b for b in spare[1] if b not in rights]


def _stem(name: str) -> str:
    """userId, user_id and user are namesakes."""
    return folded(name).replace("_", "").removesuffix("id") or folded(name)


def _overlaps(pair: tuple[str, str], others: Sequence[tuple[str, str]]) -> bool:
    return any(pair[0] == left or pair[1] == right for left, right in others)


def _as_text(column: pl.Series) -> pl.Series:
    """pandas writes the integers of a column with a gap as 7.0."""
    return column.str.replace(r"^(-?\d+)\.0+$", "$1") if column.str.ends_with("0").any() else column


def _fingerprints(table: TableReader, names: Sequence[str], others: Sequence[str]) -> dict[str, _Fingerprint]:
    """Of the likeliest columns, in bounded memory."""
    elsewhere = set(map(folded, others))
    likeliest = sorted(names, key=lambda name: (not is_key_name(name), folded(name) not in elsewhere))
    with suppress(InputError):  # These columns are not in use, so they may hold anything.
        names = [n for n in names if others and n in likeliest[:_MOST_COLUMNS] and _holds_scalars(table, n)]
        aliases = {str(at): name for at, name in enumerate(names)}
        sums, rows = np.zeros((len(names), 2), np.uint64), 0
        for piece in table.pieces(dict.fromkeys(aliases, "text"), aliases, aliases) if names else ():
            places = np.arange(rows, rows := rows + len(piece), dtype=np.uint64) * np.uint64(2) + np.uint64(1)
            for at, column in enumerate(piece.frame):
                hashes = _as_text(column).hash().to_numpy()
                sums[at] += np.array([hashes.sum(), (hashes * places).sum()], np.uint64)
        return {
            n: _Fingerprint((rows, total), order)
            for n, (total, order) in zip(names, sums.tolist(), strict=True)
        }
    return {}


def _holds_scalars(table: TableReader, name: str) -> bool:
    if table.names.count(name) > 1:
        return False
    first = table.sample(name)
    return bool(first) and not any(isinstance(c, list | tuple | dict) or getattr(c, "ndim", 0) for c in first)


def _columns(table: TableReader, names: Sequence[str]) -> pl.DataFrame:
    aliases = {str(at): name for at, name in enumerate(names)}
    return pl.DataFrame(
        list(map(_as_text, table.read(dict.fromkeys(aliases, "text"), aliases, aliases).frame))
    )


def _key_among(
    truth: TableReader, pred: TableReader, matches: list[tuple[str, str]], moved: list[tuple[str, str]]
) -> tuple[Key | None, list[tuple[str, str]]]:
    """The only candidate; or else the columns that would pair the rows otherwise than their order does."""
    mine, theirs = _columns(truth, [a for a, _ in matches]), _columns(pred, [b for _, b in matches])
    whole = [at for at, column in enumerate(mine) if not column.null_count()]
    unique = [at for at in whole if mine[:, at].n_unique() == mine.height]
    counting = [at for at in unique if _counts_rows(mine[:, at])]
    candidates = [[at] for at in unique if at not in counting]
    if not candidates:
        parts = [at for at in whole if at not in counting and mine[:, at].n_unique() > 1]
        names = [matches[at] for at in parts]
        is_clear = all(max(Counter(side).values()) == 1 for side in zip(*names, strict=True))
        if not is_clear:
            lefts, rights = (dict.fromkeys(side) for side in zip(*names, strict=True))
            return None, list(zip(lefts, rights, strict=False))
        if parts and _is_key(mine[:, parts], theirs[:, parts]):
            candidates = [parts]
    if len(candidates) == 1 and any(matches[at] in moved for at in candidates[0]):
        return ([matches[at][0] for at in candidates[0]], [matches[at][1] for at in candidates[0]]), []
    doubtful = [at for at in (*(at for (at, *_) in candidates), *counting) if matches[at] in moved]
    return None, [matches[at] for at in doubtful[:1]]


def _counts_rows(column: pl.Series) -> bool:
    """Row numbers may have been made anew for each file."""
    numbers = column.cast(pl.Int64, strict=False)
    return not numbers.null_count() and (numbers.min(), numbers.max()) in (
        (0, len(column) - 1),
        (1, len(column)),
    )


def _is_key(mine: pl.DataFrame, theirs: pl.DataFrame) -> bool:
    return not mine.is_duplicated().any() and mine.sort(mine.columns).equals(theirs.sort(theirs.columns))


def _as_flag(pairs: Sequence[tuple[str, str]]) -> str:
    flag = ",".join(f"{a}={b}" for a, b in pairs)
    return flag if flag.isprintable() and " " not in flag else repr(flag)


def _warn_of_order(truth: TableReader, pred: TableReader, pairs: Sequence[tuple[str, str]]) -> None:
    warn(
        f"Rows pair by position, but {listing(a for a, _ in pairs)} of {truth.name} and "
        f"{listing(b for _, b in pairs)} of {pred.name} have the same values in another order. Join the rows "
        f"with --id {_as_flag(pairs)}, or confirm their order "
        "with --id none."
    )


def _warn_of_like_ids(truth: TableReader, pred: TableReader, spare: Key) -> None:
    """Ids that mostly agree, or are spelled a little otherwise, are no key; but neither are they chance."""
    if not all(spare):
        return
    mine, theirs = (_first_ids(table, names) for table, names in zip((truth, pred), spare, strict=True))
    for (a, left), (b, right) in product(mine.items(), theirs.items()):
        distinct = left.unique()
        is_alike = len(left) == len(right) and 2 * distinct.is_in(right.implode()).sum() >= len(distinct) > 2
        if is_alike and (left.is_in(right.implode()) & (left != right)).any():
            warn(
                f"Rows pair by position, but {quoted(a)} of {truth.name} and {quoted(b)} of {pred.name} "
                f"share most of their values, in another order. Spell them alike and join the rows with "
                f"--id {_as_flag([(a, b)])}, or confirm their order with --id none."
            )
            return


def _first_ids(table: TableReader, names: Sequence[str]) -> dict[str, pl.Series]:
    """The columns that may name the rows, without the folders, suffixes and midnights that tools add."""
    names = sorted(names, key=lambda name: not is_key_name(name))[:_MOST_COLUMNS]
    names = [name for name in names if _holds_scalars(table, name)]
    piece, found = first_rows(table, names) if names else None, {}
    for name, column in zip(names, piece.frame if piece else (), strict=False):
        is_unique = is_key_name(name) or (column.n_unique() == len(column) and not _is_numbers(column))
        if is_unique and not _counts_rows(column):
            found[name] = _as_text(column).str.replace_all(_ADDED, "")
    return found


def _is_numbers(column: pl.Series) -> bool:
    return column.cast(pl.Float64, strict=False).null_count() == column.null_count()
