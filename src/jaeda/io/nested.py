"""Columns inside columns: `a.b` is a key of the dicts in `a`, and `a.0` the first item of its lists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaeda.core.errors import InputError, quoted
from jaeda.io.names import folded
from jaeda.io.sources import Source, ValueBlock

_ABSENT = object()


def _dug(cell: Any, keys: Sequence[str]) -> Any:
    for depth, key in enumerate(keys):
        if isinstance(cell, Mapping):
            if key not in cell and (dotted := ".".join(keys[depth:])) in cell:
                return cell[dotted]
            own = key if key in cell else next((k for k in cell if folded(str(k)) == folded(key)), key)
            cell = cell.get(own, _ABSENT)
        elif key.removeprefix("-").isdecimal() and (isinstance(cell, list | tuple) or hasattr(cell, "ndim")):
            cell = cell[int(key)] if -len(cell) <= int(key) < len(cell) else _ABSENT
        else:
            return _ABSENT
    return cell


class NestedColumns(Source):
    """A source's own columns, followed by the nested ones that have been asked for."""

    def __init__(self, source: Source) -> None:
        self._source, self.names, self.is_text = source, list(source.names), source.is_text
        self._paths: list[tuple[int, Sequence[str]]] = [(at, ()) for at in range(len(self.names))]

    def add(self, name: str, outer: str, keys: Sequence[str]) -> bool:
        """False if none of the first cells of the outer column has these keys."""
        position = self.names.index(outer)
        if position >= len(self._source.names):
            return False
        if found := any(_dug(cell, keys) is not _ABSENT for cell in self._source.sample(position)):
            self.names.append(name)
            self._paths.append((position, keys))
        return found

    def sample(self, position: int) -> list[Any]:
        outer, keys = self._paths[position]
        cells = (_dug(cell, keys) for cell in self._source.sample(outer))
        return [cell for cell in cells if cell is not None and cell is not _ABSENT]

    def values(self, positions: Sequence[int], required: bool) -> Iterator[ValueBlock]:
        for outers, place in self._source.values([self._paths[at][0] for at in positions], required):
            columns = []
            for at, cells in zip(positions, outers, strict=True):
                inner = [_dug(cell, self._paths[at][1]) for cell in cells]
                absent = [index for index, cell in enumerate(inner) if cell is _ABSENT]
                if absent and required:
                    raise InputError(f"{place(absent[0])}: there is no key {quoted(self.names[at])}.")
                columns.append([None if cell is _ABSENT else cell for cell in inner] if absent else inner)
            yield ValueBlock(columns, place)
