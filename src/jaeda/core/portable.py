"""A user's function on its way to a worker."""

import pickle
from collections.abc import Callable

from jaeda.core.errors import InputError


def function_name(function: Callable[..., object]) -> str:
    """How signatures and saved states name a function."""
    if isinstance(function, PortableFunction):
        return function.name
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"<{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}>"


class PortableFunction:
    """Pickles even if it is a lambda, and is unpickled only when it is called.

    A worker that lacks the function's module then fails its job. Had it failed while it unpickled the job,
    its pool might have broken or hung.
    """

    def __init__(self, name: str, function: Callable[..., object] | bytes) -> None:
        self.name, self._function = name, function

    @classmethod
    def of(cls, function: Callable[..., object]) -> "PortableFunction":
        return function if isinstance(function, cls) else cls(function_name(function), function)

    def __call__(self, *arguments: object) -> object:
        if isinstance(function := self._function, bytes):
            try:
                self._function = function = pickle.loads(function)
            except Exception as error:
                raise InputError(
                    f"This process cannot load the function {self.name}: {error}. "
                    "Install its module for the workers, or define it in the main script."
                ) from error
        return function(*arguments)

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        if isinstance(self._function, bytes):
            return PortableFunction, (self.name, self._function)
        try:
            return PortableFunction, (self.name, cloudpickle.dumps(self._function))
        except Exception as error:
            raise InputError(
                f"The function {self.name} cannot be sent to another process: {error}."
            ) from error
