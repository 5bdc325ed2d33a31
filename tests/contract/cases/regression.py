import numpy as np

from tests.contract.case import Case

SIZE = 40
_random = np.random.default_rng(0)
_TRUTH = _random.normal(50, 10, (SIZE, 3))
_PREDS = [_TRUTH + _random.normal(0, noise, _TRUTH.shape) for noise in (3, 5)]
_WEIGHTS = _random.integers(0, 4, SIZE) / 2
_USUAL = ["mse", "rmse", "mae", "r2"]
_SEVERAL = [
    *_USUAL,
    "rmse(multioutput=raw_values)",
    "mae(multioutput=[1,0,2.5])",
    "r2(multioutput=variance_weighted)",
    "r2(multioutput=raw_values,force_finite=false)",
]
_WEIGHED = ["mape", "smape", "wape", "msle", "rmsle", "pinball(alpha=0.9)", "explained_variance", "pearson"]
_WEIGHED += ["poisson_deviance", "gamma_deviance", "tweedie_deviance(power=1.5)"]
_TOTALS = [*_WEIGHED, "max_error", "concordance"]
_OF_ORDER = ["median_ae", "spearman", "kendall", "kendall(variant=c)"]
_EACH = [f"{name}(multioutput=raw_values)" for name in ("median_ae", "rmsle", "pearson")]


def _one_output(units, names, system):
    return {"truth": _TRUTH[units, 0], "pred": _PREDS[system][units, 0]}


def _far_from_zero(units, names, system):
    return {name: values + 1e9 for name, values in _one_output(units, names, system).items()}


def _tied(units, names, system):
    return {name: (values / 4).round() for name, values in _one_output(units, names, system).items()}


def _several_outputs(units, names, system):
    return {"truth": _TRUTH[units], "pred": _PREDS[system][units], "sample_weight": _WEIGHTS[units]}


CASES = [
    Case(
        "regression",
        "regression",
        _USUAL,
        SIZE,
        _one_output,
        constant_memory=_USUAL,
        broken={
            "null": ({"truth": [1.0, None], "pred": [1.0, 2.0]}, "truth has a null at index 1"),
            "nan": ({"truth": [1.0, 2.0], "pred": [1.0, np.nan]}, "prediction has NaN.* at index 1"),
            "infinite": ({"truth": [np.inf, 2.0], "pred": [np.inf, 2.0]}, "infinite value at index 0"),
            "outputs": ({"truth": [[1, 2]], "pred": [[1, 2]]}, "batches disagree"),
        },
    ),
    Case("regression-far-from-zero", "regression", _USUAL, SIZE, _far_from_zero),
    Case("regression-outputs", "regression", _SEVERAL, SIZE, _several_outputs, constant_memory=_SEVERAL),
    Case(
        "regression-further",
        "regression",
        [*_TOTALS, *_OF_ORDER],
        SIZE,
        _tied,
        constant_memory=_TOTALS,
        broken={"nan": ({"truth": [1.0, 2.0], "pred": [1.0, np.nan]}, "prediction has NaN.* at index 1")},
    ),
    Case(
        "regression-further-far", "regression", ["pearson", "concordance", "spearman"], SIZE, _far_from_zero
    ),
    Case("regression-further-outputs", "regression", [*_WEIGHED, *_EACH], SIZE, _several_outputs),
]
