"""Only the ratios of sample weights matter."""

import pytest

import jaeda
from tests.contract.case import all_cases
from tests.contract.helpers import assert_same, quiet

WEIGHTED = [
    case
    for case in all_cases()
    if case.task in ("classification", "regression", "clicks") and "sample_weight" in case.data()
]


@quiet
@pytest.mark.parametrize("case", WEIGHTED, ids=lambda case: case.name)
@pytest.mark.parametrize("keep_units", [True, False], ids=["full", "compact"])
def test_extreme_weights_score_as_ordinary_ones(case, keep_units):
    results = []
    for scale in (1, 1e155, 1e-165, 1e300, 1e-300):
        evaluator = jaeda.Evaluator(case.task, case.specs, keep_units=keep_units)
        for units in (range(20), range(20, case.size)):
            data = case.data(units)
            evaluator.update(**data | {"sample_weight": data["sample_weight"] * scale})
        results.append(evaluator.compute())
        assert_same(results[-1], results[0], 1e-10)


def test_weights_past_the_range_of_floats_are_named():
    with pytest.raises(jaeda.InputError, match="scale them all alike"):
        jaeda.classification.roc_auc([0, 1], [0.1, 0.9], sample_weight=[1e308, 1e308])
    with pytest.warns(jaeda.JaedaWarning, match="lose digits"):
        jaeda.regression.mae([0, 1], [0.1, 0.9], sample_weight=[1e-320, 1e-320])
    assert jaeda.regression.mse([0, 0], [1e10, 1e10], sample_weight=[1e300, 1e300]) == pytest.approx(1e20)
