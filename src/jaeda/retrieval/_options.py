"""What the definitions of the ranking metrics share."""

from functools import partial
from typing import Annotated, Literal

from jaeda.core.options import Help
from jaeda.retrieval._task import TASK

Depth = Annotated[
    int | None, Help("How far down each list to look. By default, to its end.", at_least=1, at_most=10**9)
]
MinGrade = Annotated[int | float, Help("The lowest grade that counts as relevant.", at_least=0)]
Missing = Annotated[
    Literal["zero", "skip"], Help("Whether a judged query or user with no results scores 0 or is left out.")
]
Variant = Annotated[Literal["ir_measures", "trec_eval"], Help("Whose definition to use; see the formula.")]

ranking_metric = partial(TASK.metric, bounds=(0, 1), undefined="when nothing that is judged has results")
