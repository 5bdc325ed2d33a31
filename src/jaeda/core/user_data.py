"""How a batch gives its data to a user's own metric."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from jaeda.core.metric import ConfiguredMetric
from jaeda.core.rows import Array


class UserData(NamedTuple):
    """A batch in its task's documented in-memory form: each side has an item a unit, in the batch's order.

    Passing the sides to `evaluate` again gives the batch's own scores.
    """

    truth: Any
    pred: Any
    sample_weight: "Array | None" = None


class OpenBatch(Protocol):
    """What every task's batch is."""

    size: int

    def user_data(self) -> UserData: ...


def wants_user_data(metrics: Iterable[ConfiguredMetric]) -> bool:
    """If so, an intake keeps what no built-in metric would need."""
    return any(metric.definition.is_users for metric in metrics)
