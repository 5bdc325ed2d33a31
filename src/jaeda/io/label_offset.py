"""Predicted class ids that count from another number than the true ones."""

import re
from collections.abc import Callable, Mapping

from jaeda.core.errors import InputError, quoted, warn
from jaeda.core.inputs import Keyword

LABEL_OFFSET = Keyword("label_offset", "A whole number to add to the predicted class ids.", "text")

_NEAR_ZERO, _GOOD = 0.1, 0.4


def label_offset(keywords: Mapping[str, object]) -> int:
    given = keywords.get("label_offset", 0)
    if not re.fullmatch(r"[-+]?[0-9]{1,9}", str(given)):
        raise InputError(f"label_offset is a whole number, such as 1 or -1, not {quoted(given)}.")
    return int(str(given))


def warn_if_offset_helps(agreement: Callable[[int], float], offset: int = 0) -> None:
    """`agreement(n)` is the share of classes that are right with n more added; `offset` is already in."""
    if (now := agreement(0)) > _NEAR_ZERO:
        return
    best, step = max((agreement(step), step) for step in (1, -1))
    if best >= max(_GOOD, 5 * now):
        warn(
            f"Only {now:.0%} of the predicted classes are right, but {best:.0%} would be if their ids were "
            f"one {'higher' if step > 0 else 'lower'}. If they count from another number, give "
            f"--label-offset {offset + step} (label_offset in Python)."
        )
