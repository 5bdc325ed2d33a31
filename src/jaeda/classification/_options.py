"""The options that several metrics share."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias

from jaeda.core.options import Help

Average: TypeAlias = Annotated[
    Literal["binary", "micro", "macro", "weighted", "samples", "none"] | None,
    Help(
        "How the classes combine: binary takes pos_label alone, micro pools their counts, macro is their "
        "mean, weighted is by their true size, samples is the mean over multilabel examples, none lists each."
    ),
]
Bins: TypeAlias = Annotated[
    int | None,
    Help(
        "Round probabilities down into this many equal bins: constant memory, and a reported error bound.",
        at_least=2,
        at_most=10_000_000,
    ),
]
Labels: TypeAlias = Annotated[
    Sequence[str | int | bool] | None,
    Help(
        "The classes to score, in order; by default all that occur. Given one for each unnamed score column, "
        "they also name those columns, in sorted order."
    ),
]
PosLabel: TypeAlias = Annotated[
    str | int | bool, Help("The positive class. A single column of scores is that of this class.")
]
Threshold: TypeAlias = Annotated[
    float | None,
    Help("A score at or above this predicts the positive class. For probabilities it is 0.5 by default."),
]
ZeroDivision: TypeAlias = Annotated[
    Literal["warn", 0, 1, "nan"],
    Help("The value of 0 ÷ 0: warn gives 0 and a warning, nan leaves the class out of a mean."),
]
Logits: TypeAlias = Annotated[
    bool,
    Help(
        "The scores are logits: a softmax, or for one score or multilabel data a sigmoid, makes them "
        "probabilities. A threshold is then a probability.",
        only_if_set=True,
    ),
]
IgnoreIndex: TypeAlias = Annotated[
    int | str | None,
    Help("Leave out the examples with this true label, such as -100 for padding.", only_if_set=True),
]
