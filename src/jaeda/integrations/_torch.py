"""One evaluator from all the ranks of `torch.distributed`."""

import copy
from typing import Any

from jaeda.engine.evaluator import Evaluator


def gather(evaluator: Evaluator, group: Any = None) -> Evaluator:
    """A new evaluator with every rank's units. Every rank must call this, and every rank gets the same.

    Ranks may be uneven or empty. Give `update` the samples' `ids`, and those that DistributedSampler
    repeats as padding count once. Outside a process group this is a copy.
    """
    import torch.distributed as distributed

    if not (distributed.is_available() and distributed.is_initialized()):
        return copy.copy(evaluator)
    states: list[Any] = [None] * distributed.get_world_size(group)
    distributed.all_gather_object(states, evaluator.state_dict(), group=group)
    total = evaluator._emptied()
    for state in states:
        part = evaluator._emptied()
        part.load_state_dict(state)
        total.merge(part)
    return total
