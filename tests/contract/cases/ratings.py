import numpy as np

from tests.contract.case import Case

SIZE = 40
_random = np.random.default_rng(0)
_RATINGS = _random.integers(1, 6, SIZE)
_DOUBTS = _random.integers(2, 12, (2, SIZE)) / 8
_PREDS = _RATINGS + _DOUBTS * _random.normal(size=(2, SIZE))
_WEIGHTS = _random.integers(0, 5, SIZE) / 2
_ADDITIVE = ["rmse", "mae", "interval_coverage(nominal=0.8)", "interval_width"]
_SPECS = [*_ADDITIVE, "confidence", "confidence(drop=0.55,error=mae)"]


def _intervals(units, names, system):
    pred, doubt = _PREDS[system, units], _DOUBTS[system, units]
    return {"truth": _RATINGS[units], "pred": pred, "lower": pred - doubt, "upper": pred + doubt}


def _weighted(units, names, system):
    more = {"uncertainty": _DOUBTS[system, units], "sample_weight": _WEIGHTS[units]}
    return _intervals(units, names, system) | more


_TWO = {"truth": [4, 2], "pred": [3.5, 2.5], "lower": [3, 2], "upper": [4, 3]}

CASES = [
    Case(
        "ratings",
        "ratings",
        _SPECS,
        SIZE,
        _intervals,
        constant_memory=_ADDITIVE,
        broken={
            "null": (_TWO | {"lower": [3, None]}, "lower has a null at index 1"),
            "nan": (_TWO | {"pred": [np.nan, 2.5]}, "prediction has NaN.* at index 0"),
            "crossed": (_TWO | {"upper": [4, 1]}, "lower is above upper at index 1"),
        },
    ),
    Case("ratings-weighted", "ratings", _SPECS, SIZE, _weighted, constant_memory=_ADDITIVE),
]
