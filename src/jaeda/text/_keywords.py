"""The keywords that the text tasks share, and the checks that none is given in vain."""

from collections.abc import Mapping
from typing import Any

from jaeda.core.errors import InputError, quoted
from jaeda.core.inputs import Keyword

REFERENCES = Keyword("references", "A further reference for every unit.", "paths", flag="reference")


def format_keyword(*choices: str) -> Keyword:
    return Keyword(
        "format", "How the files are laid out, if their names do not say.", "text", choices=choices
    )


def key_keywords(truth: str = "text", pred: str = "text") -> tuple[Keyword, ...]:
    """The arguments are the usual keys."""
    return (
        Keyword("truth_column", f"The key of a record's truth. Default: {truth}.", "text", "truth"),
        Keyword(
            "pred_column",
            f"The key of a record's prediction. Default: {pred}.",
            "text",
            "pred",
            per_system=True,
        ),
        Keyword("id_column", "The key that pairs the records. Default: id.", "text", "id"),
    )


def refuse_unused_keys(given: Mapping[str, Any], truth_has_keys: bool, pred_has_keys: bool) -> None:
    for side, used, fault in (
        ("truth", truth_has_keys, "the truth has no keys"),
        ("pred", pred_has_keys, "the prediction has no keys"),
        ("id", truth_has_keys or pred_has_keys, "neither side has keys"),
    ):
        if not used and (key := given.get(f"{side}_column")):
            raise InputError(
                f"--{side} ({side}_column in Python) names the key {quoted(key)}, but {fault}. "
                "It is for JSON Lines, records and frames."
            )


def require_two_keys(name: str, truth_key: str, pred_key: str) -> None:
    """One source that holds both sides would otherwise be scored against itself."""
    if truth_key.casefold() == pred_key.casefold():
        raise InputError(
            f"The truth and the prediction are the same key of {name}, {quoted(pred_key)}. "
            "Check --truth and --pred."
        )
