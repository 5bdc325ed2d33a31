"""Options that several metrics take."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Annotated, Literal, ParamSpec, TypeVar

from jaeda.core.measure import Measure
from jaeda.core.options import Help

Lowercase = Annotated[bool, Help("Ignore letter case.")]
Which = Annotated[
    Literal["f", "precision", "recall", "f1", "fmeasure"],
    Help("Which of the three numbers to report. f1 and fmeasure are other names for f."),
]

Options = ParamSpec("Options")
Made = TypeVar("Made")


def taking(
    make: Callable[Options, Made],
) -> Callable[[Callable[[Made], Measure]], Callable[Options, Measure]]:
    """Gives a metric's definition the options of `make`. The definition gets what `make` returns for them."""

    def decorate(define: Callable[[Made], Measure]) -> Callable[Options, Measure]:
        def build(*args: Options.args, **options: Options.kwargs) -> Measure:
            return define(make(*args, **options))

        update_wrapper(build, define)
        update_wrapper(build, make, assigned=("__annotations__",))
        return build

    return decorate
