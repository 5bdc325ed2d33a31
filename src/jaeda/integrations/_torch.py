"""One evaluator from all the ranks of `torch.distributed`."""

import copy
from typing import Any

from jaeda.engine.evaluator import Evaluator, accumulator_of, evaluator_of


def gather(evaluator: Evaluator, group: Any = None) -> Evaluator:
    """A new evaluator with every rank's units. Every rank must call this, and every rank gets the same.

    Ranks may be uneven or empty. Give `update` the samples' `ids`, and those that DistributedSampler
    repeats as padding count once. Outside a process group this is a copy.
    """
    import torch.distributed as distributed

    if not (distributed.is_available() and distributed.is_initialized()):
        return copy.copy(evaluator)
    states: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(states, accumulator_of(evaluator).as_bytes(), group=group)
    mine = accumulator_of(evaluator)
    total = mine.emptied()
    for rank, state in enumerate(states):
        part = mine.emptied()
        part.replace_units(state, f"The state of rank {rank}")
        total.merge(part)
    return evaluator_of(total)
