import warnings

import numpy as np
import pytest

import jaeda
from tests.contract.case import all_cases

every_case = pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
quiet = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")


def filled(case, *batches, system=0, **keywords):
    """An evaluator that has had these batches of units; by default, all the units at once."""
    evaluator = jaeda.Evaluator(case.task, case.specs, **keywords)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jaeda.JaedaWarning)
        for units in batches or [None]:
            evaluator.update(**case.data(units, system))
    return evaluator


def numbers(result):
    """Every defined number of a result, by spec and label."""
    found = {}
    for spec, score in result.items():
        for label, value in zip(score.labels or [None], np.ravel(score.value), strict=True):
            if score.labels is None or not np.isnan(value):
                found[spec, label] = float(value)
    return found


def assert_same(result, expected, tolerance=1e-12):
    assert numbers(result) == pytest.approx(numbers(expected), rel=tolerance, abs=tolerance, nan_ok=True)


def shards_of(case, count):
    parts = [case.data(units.tolist()) for units in np.array_split(np.arange(case.size), count)]
    return [(part.pop("truth"), part.pop("pred", None), part) for part in parts]
