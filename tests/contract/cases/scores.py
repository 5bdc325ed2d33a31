import numpy as np

from tests.contract.case import Case

SIZE = 40
_random = np.random.default_rng(0)
_GRADES = _random.normal(3, 1, (2, SIZE))
_PASSES = _random.random((2, SIZE, 6)) < _random.random((SIZE, 1))
_SUMS = ["mean", "pass@1", "pass@3", "pass_all@2"]

CASES = [
    Case(
        "scores",
        "scores",
        ["mean", "median", "iqm", "mean(better=lower)"],
        SIZE,
        lambda units, names, system: {"truth": None, "pred": _GRADES[system, units]},
        constant_memory=["mean"],
        broken={
            "null": ({"truth": None, "pred": [1, None]}, "null at index 1"),
            "nan": ({"truth": None, "pred": [[1, 0], [0, 1, np.nan]]}, "NaN.* at index 1"),
        },
    ),
    Case(
        "scores-samples",
        "scores",
        _SUMS,
        SIZE,
        lambda units, names, system: {"truth": None, "pred": _PASSES[system, units]},
        constant_memory=_SUMS,
        broken={"grade": ({"truth": None, "pred": [[1, 0.5, 1]]}, "index 0 has 0.5")},
    ),
]
