import numpy as np

from jaeda import clustering
from tests.contract.case import Case

SIZE = 48
_random = np.random.default_rng(0)
_TRUTH = _random.integers(0, 4, SIZE)
_PREDS = [
    np.where(_random.random(SIZE) < share, 3 - _TRUTH, _random.integers(0, 6, SIZE)) for share in (0.8, 0.5)
]
_SPECS = [*clustering.__all__, "ami(average_method=max)"]
_BROKEN = {
    "null": ({"truth": [0, None], "pred": [0, 1]}, "truth has a null at index 1"),
    "nan": ({"truth": [0, 1], "pred": [0, np.nan]}, "prediction has NaN.* at index 1"),
}


def _numbers(units, names, system):
    return {"truth": _TRUTH[units], "pred": _PREDS[system][units]}


def _text_and_noise(units, names, system):
    return {
        "truth": np.array(["경제", "문화", "과학", "정치"])[_TRUTH[units]],
        "pred": _PREDS[system][units] - 1,
    }


CASES = [
    Case("clustering", "clustering", _SPECS, SIZE, _numbers, constant_memory=_SPECS, broken=_BROKEN),
    Case("clustering-text", "clustering", _SPECS[:2], SIZE, _text_and_noise, constant_memory=_SPECS[:2]),
]
