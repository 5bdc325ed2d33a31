"""Takes judgements and rankings in any of their forms, and tells the forms apart."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from jaeda.core.errors import InputError, listing, quoted, warn
from jaeda.core.inputs import Inputs, Keyword
from jaeda.core.rows import Coded, take
from jaeda.io.arrays import read_array
from jaeda.io.open import opened, suffix_of
from jaeda.io.tables import FILE_KEYWORDS, Kind, Piece, TableReader, folded, is_table, open_table
from jaeda.retrieval._ids import Items, as_ids, as_items, packed
from jaeda.retrieval._lists import Lists, Nouns, grouping, judged_once
from jaeda.retrieval._plain import is_json_lines, plain_lists, read_json_once
from jaeda.retrieval._trec import read_trec

_PLAINLY_GRADES = ("relevance", "grade", "rel", "relevancy", "label", "judgement", "judgment")
_GRADES = (*_PLAINLY_GRADES, "score")
_SCORES = ("score", "prediction", "pred", "similarity")
_RANKS = ("rank", "position")
_TABLE_SUFFIXES = (".csv", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".xls")
_FEW_KEYS = 200
_MOST_COLUMNS = 5000
_COLUMN_FLAGS = {"id_column": "--id", "grade": "--grade", "score_columns": "--score", "rank_column": "--rank"}


@dataclass(frozen=True)
class Field:
    """How search and recommendation differ in what they read."""

    nouns: Nouns
    owner_names: tuple[str, ...]
    item_names: tuple[str, ...]
    item_keyword: str
    is_search: bool
    """Search reads TREC files, finds its grades unasked, and prefers a score to a rank."""

    def keywords(self, grade_help: str) -> tuple[Keyword, ...]:
        owner, _, item = self.nouns
        item_flag = "--" + self.item_keyword.removesuffix("_column")
        return (
            Keyword("id_column", f"The tables' column of {owner} ids.", "text", flag="--id"),
            Keyword(self.item_keyword, f"The tables' column of {item} ids.", "text", flag=item_flag),
            Keyword("grade", grade_help, "text"),
            Keyword(
                "score_columns",
                "The column of the scores; the highest ranks first. Repeat the flag to compare systems.",
                "text",
                flag="--score",
                per_system=True,
            ),
            Keyword(
                "rank_column",
                "The column of the ranks; the lowest comes first. Repeat the flag to compare systems.",
                "text",
                flag="--rank",
                per_system=True,
            ),
            *FILE_KEYWORDS,
        )


class Reader:
    """Reads the sides of one evaluation."""

    def __init__(self, field: Field, inputs: Inputs) -> None:
        self._field, self._inputs, self._keywords = field, inputs, inputs.keywords
        self._flags = _COLUMN_FLAGS | {field.item_keyword: "--" + field.item_keyword.removesuffix("_column")}
        self._unmet = {keyword: "" for keyword in self._flags if keyword in self._keywords}
        for keyword in self._unmet:
            if not isinstance(self._keywords[keyword], str):
                raise InputError(
                    f"{keyword} is the name of one column, not {quoted(self._keywords[keyword])}."
                )

    def finish(self) -> None:
        """A column that the user named must have been in at least one table."""
        for keyword, refusal in self._unmet.items():
            raise InputError(refusal or f"{self._flags[keyword]} names a column, but the input is no table.")

    def judgements(self, source: Any) -> Lists:
        data = self.opened(source, "the truth", is_ranking=False)
        if isinstance(data, TableReader):
            if not (grade := self._grade_column(data)) and data.find(*_RANKS):
                self._refuse_swap(data)
            data = self._from_table(data, grade, self._inputs.columns)
        elif not self._field.is_search and data.values is not None and hasattr(source, "tocsr"):
            data = replace(data, values=None)  # Ratings in a matrix are no more grades than those in a table.
        return judged_once(data)

    def ranking(self, source: Any, name: str = "the prediction") -> Lists:
        table = self.opened(source, name, is_ranking=True)
        if isinstance(table, Lists):
            return table
        if {"score_columns", "rank_column"} <= self._keywords.keys():
            raise InputError("Give --score or --rank, not both.")
        is_own = name == "the prediction"
        score, rank = (self._named(table, keyword, is_own) for keyword in ("score_columns", "rank_column"))
        if not (score or rank):
            score, rank = table.find(*_SCORES), table.find(*_RANKS)
            score, rank = (score, None) if score and (self._field.is_search or not rank) else (None, rank)
        if not (score or rank):
            raise InputError(
                f"Nothing puts {table.name} in order: it has no column 'rank' or 'score', only "
                f"{listing(table.names, 8)}. Name one with --rank or --score; or, if this is the truth, "
                "give it first."
            )
        lists = self._from_table(table, score or rank, self._inputs.columns if is_own else ())
        if isinstance(source, Path) and not len(lists):
            raise InputError(f"{source} is empty: it has a header, but no results.")
        return replace(lists, are_ranks=not score)

    def interactions(self, source: Any, name: str, values: Sequence[str]) -> Lists:
        """With the first of the `values` columns that it has. The rows of a matrix are the ids 0, 1, ..."""
        data = self.opened(source, name, is_ranking=False)
        if isinstance(data, TableReader):
            return self._from_table(data, data.find(*values), ())
        return replace(data, owners=data.ids()) if hasattr(source, "tocsr") else data

    def opened(self, source: Any, name: str, *, is_ranking: bool) -> "TableReader | Lists":
        if source is None:
            raise InputError(f"{name.capitalize()} is missing.")
        if isinstance(source, str):
            raise InputError(f"{name.capitalize()} is a bare string. Pass pathlib.Path(...) for a file.")
        if isinstance(source, Path):
            form, name = self.format_of(source), str(source)
            if form == "trec":
                return read_trec(source, is_ranking)
            if form == "table":
                return open_table(source, name, self._keywords)
            source = read_array(source) if form == "array" else read_json_once(source)
        elif isinstance(source, list | tuple) and self._are_named_rows(source):
            source = dict(zip(source[0]._fields, map(list, zip(*source, strict=True)), strict=True))
        if self._has_columns(source):
            return open_table(source, name, self._keywords)
        field = self._field
        return plain_lists(source, name, field.nouns, is_ranking=is_ranking, interned=not field.is_search)

    def format_of(self, path: Path) -> Literal["trec", "json", "table", "array"]:
        suffix = suffix_of(path)
        if "format" in self._keywords:
            return self._keywords["format"]  # type: ignore[no-any-return]
        if suffix == ".npy":
            return "array"
        if suffix == ".json":
            return "table" if is_json_lines(path) else "json"
        if not self._field.is_search or suffix in _TABLE_SUFFIXES or path.is_dir():
            return "table"
        if not path.is_file():
            return "trec"
        with opened(path) as stream:
            head = stream.read(4096).decode(errors="replace").lstrip("\ufeff \t\r\n")
        if head.startswith("{"):
            return "table" if is_json_lines(path) else "json"
        lines = [line for line in head.splitlines()[:20] if not line.startswith("#")]
        cells = (re.split(r'[,;|"\t]' if re.search("[,;|\t]", line) else " ", line) for line in lines)
        return "table" if head.startswith("PAR1") or any(map(self._is_header, cells)) else "trec"

    def _is_header(self, words: Any) -> bool:
        found = {folded(word) for word in words if isinstance(word, str)}
        sides = {"id_column": self._field.owner_names, self._field.item_keyword: self._field.item_names}
        return all(
            found & {*names, folded(self._keywords.get(key, names[0]))} for key, names in sides.items()
        )

    def _are_named_rows(self, rows: Sequence[Any]) -> bool:
        """Named tuples of one type, as from a frame's itertuples."""
        return (
            bool(rows) and self._is_header(getattr(rows[0], "_fields", ())) and len(set(map(type, rows))) == 1
        )

    def _has_columns(self, data: Any) -> bool:
        """A dict may be columns or a list for each id; a list of dicts may be records or a list each."""
        if not is_table(data):
            return False
        keys = data[0] if isinstance(data, list | tuple) else data
        if not isinstance(keys, Mapping):
            return True
        # One such key is enough, lest a misnamed column make each column pass for a list.
        telling = {name for name in self._field.owner_names + self._field.item_names if name.endswith("id")}
        if len(keys) > _FEW_KEYS:
            return any(name in keys for name in telling)
        return self._is_header(keys) or any(folded(str(key)) in telling for key in keys)

    def _named(self, table: TableReader, keyword: str, required: bool = False) -> str | None:
        if keyword not in self._keywords:
            return None
        try:
            column = table.column(self._keywords[keyword])
        except InputError as error:
            if required:
                raise
            if self._unmet.get(keyword) == "":
                self._unmet[keyword] = str(error)
            return None
        self._unmet.pop(keyword, None)
        return column

    def _id_column(self, table: TableReader, keyword: str, names: Sequence[str]) -> str:
        found = self._named(table, keyword, required=not table.find(*names))
        return found or table.usual(*names, flag=self._flags[keyword])

    def item_column(self, table: TableReader, *more_names: str) -> str:
        return self._id_column(table, self._field.item_keyword, self._field.item_names + more_names)

    def names_items(self, keys: Any) -> bool:
        """True if one of these is the name of a column of items."""
        names = {*self._field.item_names, folded(self._keywords.get(self._field.item_keyword, "id"))}
        return len(keys) < _MOST_COLUMNS and any(folded(str(key)) in names for key in keys)

    def _grade_column(self, table: TableReader) -> str | None:
        grade = self._named(table, "grade", required=True)
        if not (grade or self._field.is_search) and (unused := table.find(*_PLAINLY_GRADES)):
            warn(
                f"Every row of {table.name} counts as relevant. To use {quoted(unused)}, name it with "
                "--grade."
            )
        if grade or not self._field.is_search:
            return grade
        if grade := table.find(*_GRADES):
            if folded(grade) == "score" and table.find(*_RANKS):
                self._refuse_swap(table)
            return grade
        ids = {self._id_column(table, "id_column", self._field.owner_names), self.item_column(table)}
        if others := [
            n for n in table.names if n and n not in ids | set(map(table.find, self._inputs.columns))
        ]:
            if table.find(*_RANKS):
                self._refuse_swap(table)
            raise InputError(
                f"There is no column 'relevance' in {table.name}, but there is {listing(others)}. Name the "
                "grades with --grade; or keep only the two columns of ids, and every row counts as "
                "relevant."
            )
        return None

    def _refuse_swap(self, truth: TableReader) -> None:
        """Only if the other side bears it out, since a log of clicks may well have positions."""
        pred = self._inputs.pred
        if isinstance(pred, Path) and (not pred.is_file() or self.format_of(pred) != "table"):
            return
        if isinstance(pred, Path) or self._has_columns(pred):
            other = open_table(pred, "the prediction", self._keywords)
            named = {"score_columns", "rank_column"} & self._keywords.keys()
            if not named and not other.find(*_RANKS, *(() if truth.find(*_SCORES) else _SCORES)):
                raise InputError(
                    f"There are ranks in {truth.name} and none in {other.name}, so they look swapped. Give "
                    "the truth first and the ranking second; if you have, name the ranking's column with "
                    "--score."
                )

    def _from_table(self, table: TableReader, value: str | None, more: Sequence[str]) -> Lists:
        nouns, more = self._field.nouns, [name for name in more if table.find(name)]
        owner, item = self._id_column(table, "id_column", self._field.owner_names), self.item_column(table)
        if len({owner, item, value}) < 3:
            raise InputError(
                f"In {table.name}, one column cannot serve twice: {listing([owner, item, value])}."
            )
        kinds: dict[str, Kind] = {table.column(name): "label" for name in more}
        kinds |= {owner: "id", item: "id"}
        if value:
            kinds[value] = "number"
        piece = table.read(kinds)
        values = piece.numbers(value) if value else None
        if values is not None and values.ndim > 1:
            raise InputError(
                f"In {table.name}, {quoted(value)} holds lists. Give a row for each {nouns.item}."
            )
        owners, offsets, order = grouping(as_ids(piece[owner], table.name, piece.place))

        def place(record: int) -> str:
            return piece.place(record).removeprefix(f"{table.name}, ")

        lists = Lists(table.name, nouns, owners, offsets, self.items_of(piece, item), values, False, place)
        lists = lists if order is None else lists.of_records(order, offsets)
        columns = {name: piece.labels(table.column(name)) for name in more}
        return replace(
            lists, columns={n: _one_each(lists, n, column, order) for n, column in columns.items()}
        )

    def items_of(self, piece: Piece, column: str) -> Items:
        series = piece[column]
        if self._field.is_search and not series.dtype.is_integer():
            return packed(series.to_list())  # Most documents occur once, so numbering them would be wasted.
        return as_items(as_ids(series, f"the column {quoted(column)}", piece.place))


def _one_each(lists: Lists, name: str, column: Any, order: Any) -> Any:
    column = column if order is None else take(column, order)
    labels, firsts = column.codes if isinstance(column, Coded) else column, lists.offsets[:-1]
    if (odd := labels != np.repeat(labels[firsts], lists.lengths())).any():
        raise InputError(
            f"In {lists.name}, {quoted(name)} must have one value for each {lists.nouns.owner}, but it "
            f"changes at {lists.about(int(odd.argmax()))}."
        )
    return take(column, firsts)
