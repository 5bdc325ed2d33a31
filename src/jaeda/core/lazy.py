"""A field of several tasks loads them on first use, so that a command loads only its own."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any


def export_on_first_use(field: dict[str, Any], load: Callable[[], Sequence[ModuleType]]) -> None:
    """Gives a package, by its `globals()`, the public names of the tasks that `load` imports."""

    def __getattr__(name: str) -> object:
        if "__all__" not in field and (name == "__all__" or not name.startswith("_")):
            public = {each: getattr(task, each) for task in load() for each in task.__all__}
            field.update(public, __all__=list(public))
        if name not in field:
            raise AttributeError(f"module {field['__name__']!r} has no attribute {name!r}")
        return field[name]

    field.update(__getattr__=__getattr__, __dir__=lambda: __getattr__("__all__"))
