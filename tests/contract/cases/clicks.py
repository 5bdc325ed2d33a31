import numpy as np

from tests.contract.case import Case

SIZE = 48
_random = np.random.default_rng(0)
_RATES = _random.uniform(0.1, 0.7, SIZE)
_PREDS = [np.clip(_RATES + _random.normal(0, noise, SIZE), 0.05, 0.95).round(1) for noise in (0.05, 0.2)]
_CLICKED = (_random.random(SIZE) < _RATES).astype(np.int64)
_IMPRESSIONS = _random.integers(0, 30, SIZE)
_CLICKS = _random.binomial(_IMPRESSIONS, _RATES)
_USERS = _random.integers(6, size=SIZE)
_WEIGHTS = _random.integers(0, 5, SIZE) / 2
_BOUNDED = [
    "ctr",
    "log_loss",
    "normalized_entropy",
    "normalized_entropy(base_rate=0.3)",
    "roc_auc(bins=4)",
    "roc_auc",
]
_SPECS = [*_BOUNDED, "group_auc", "group_auc(weighting=clicks)"]


def _impressions(units, names, system):
    users = [f"사용자{user}" for user in _USERS[units]]
    return {"truth": _CLICKED[units], "pred": _PREDS[system][units], "groups": users}


def _counts(units, names, system):
    return {
        "truth": _CLICKS[units],
        "pred": _PREDS[system][units],
        "impressions": _IMPRESSIONS[units],
        "groups": _USERS[units],
    }


def _weighted_counts(units, names, system):
    return {**_counts(units, names, system), "sample_weight": _WEIGHTS[units]}


_TWO = {"truth": [0, 1], "pred": [0.1, 0.2], "groups": ["a", "a"]}

CASES = [
    Case(
        "clicks-impressions",
        "clicks",
        _SPECS,
        SIZE,
        _impressions,
        constant_memory=_BOUNDED[:-1],
        broken={
            "null": (_TWO | {"truth": [0, None]}, "truth has a null at index 1"),
            "nan": (_TWO | {"pred": [np.nan, 0.2]}, "prediction has NaN.* at index 0"),
            "count": (_TWO | {"truth": [0, 5]}, "5 at index 1.*impressions"),
            "logit": (_TWO | {"pred": [0.1, 1.7]}, "1.7 at index 1"),
            "group": (_TWO | {"groups": ["a", None]}, "groups has a null at index 1"),
        },
    ),
    Case(
        "clicks-counts",
        "clicks",
        _SPECS,
        SIZE,
        _counts,
        constant_memory=_BOUNDED[:-1],
        broken={"excess": (_TWO | {"impressions": [3, 0]}, "more clicks than impressions at index 1")},
    ),
    Case("clicks-weighted", "clicks", _SPECS, SIZE, _weighted_counts, constant_memory=_BOUNDED),
]
