from tests.contract.case import Case
from tests.contract.cases.translation import BROKEN, SIZE, lent_cases, one_reference, several_references

_SPECS = [
    "rouge1",
    "rouge2(measure=recall,stem=true)",
    "rouge2(combine=pooled)",
    "rougeL",
    "rougeLsum(measure=precision)",
    "rougeW",
    "rougeW(variant=paper,weight=2)",
    "rougeS",
    "rougeS4(tokenize=char)",
    "rougeSU(variant=paper)",
    "rougeSU4(combine=best-recall)",
]

CASES = [
    *lent_cases("summarization"),
    Case(
        "summarization", "summarization", _SPECS, SIZE, one_reference, constant_memory=_SPECS, broken=BROKEN
    ),
    Case(
        "summarization-references", "summarization", _SPECS, SIZE, several_references, constant_memory=_SPECS
    ),
]
