"""Relative errors, deviances, order statistics and correlations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

import jaeda
from jaeda import InputError, JaedaWarning, regression

SEEDS = st.integers(0, 2**32 - 1)
OF_OUTPUTS = {
    "mape": reference.mean_absolute_percentage_error,
    "median_ae": reference.median_absolute_error,
    "msle": reference.mean_squared_log_error,
    "rmsle": reference.root_mean_squared_log_error,
    "explained_variance": reference.explained_variance_score,
    "pinball": reference.mean_pinball_loss,
}


def amounts(seed, outputs=()):
    random = np.random.default_rng(seed)
    shape = (int(random.integers(3, 50)), *outputs)
    truth, pred = np.round(random.gamma(2, 3, (2, *shape)), random.choice([0, 6])) + 0.5
    truth[0], pred[1] = 0.25, 0.125
    weight = np.append([1, 2], random.integers(0, 4, shape[0] - 2) / 4) if random.random() < 0.5 else None
    return truth, pred, weight


@pytest.mark.parametrize("name", OF_OUTPUTS)
@given(SEEDS, st.sampled_from([(), (3,)]), st.sampled_from(["uniform_average", "raw_values", [1, 0, 2]]))
def test_agrees_with_scikit_learn(name, seed, outputs, multioutput):
    truth, pred, weight = amounts(seed, outputs)
    options = {"sample_weight": weight, "multioutput": multioutput if outputs else "uniform_average"}
    options |= {"alpha": seed % 11 / 10} if name == "pinball" else {}
    wanted = OF_OUTPUTS[name](truth, pred, **options)
    assert getattr(regression, name)(truth, pred, **options) == pytest.approx(wanted, rel=1e-11, abs=1e-12)


@given(SEEDS, st.sampled_from([-1, 0, 1, 1.5, 2, 3]))
def test_deviances_and_the_largest_error(seed, power):
    truth, pred, weight = amounts(seed)
    truth[2] = {-1: -2, 1: 0, 1.5: 0}.get(power, truth[2])
    wanted = reference.mean_tweedie_deviance(truth, pred, sample_weight=weight, power=power)
    assert regression.tweedie_deviance(truth, pred, sample_weight=weight, power=power) == pytest.approx(
        wanted, rel=1e-11
    )
    if named := {1: regression.poisson_deviance, 2: regression.gamma_deviance}.get(power):
        assert named(truth, pred, sample_weight=weight) == pytest.approx(wanted, rel=1e-11)
    assert regression.max_error(truth, pred) == reference.max_error(truth, pred)


@given(SEEDS, st.sampled_from([3, 17, 300, 5000]), st.sampled_from([0, 1, 12]), st.booleans())
def test_correlations_agree_with_scipy(seed, size, digits, is_crowded):
    random = np.random.default_rng(seed)
    truth = np.round(random.normal(size=size), digits)
    pred = np.round(truth * random.normal() + random.normal(size=size), random.choice([0, 12]))
    truth[:2], pred[:2] = (-0.0, 7), (3, -3)
    if is_crowded:  # These differ only in the bits that the sort leaves out.
        truth = np.append([1e300, -1e300], 1 + np.abs(truth[2:] * 8).round() * 2.0**-52)
    wanted = {"spearman": stats.spearmanr(truth, pred)[0], "kendall": stats.kendalltau(truth, pred)[0]}
    wanted["kendall(variant=c)"] = stats.kendalltau(truth, pred, variant="c")[0]
    wanted |= {} if is_crowded else {"pearson": stats.pearsonr(truth, pred)[0]}
    result = jaeda.evaluate("regression", truth, pred, list(wanted))
    assert {spec: score.value for spec, score in result.items()} == pytest.approx(wanted, abs=1e-12)


@given(SEEDS)
def test_pearson_takes_weights_and_ignores_scale(seed):
    truth, pred, weight = amounts(seed)
    (one, both), (_, other) = np.cov(truth, pred, aweights=weight)
    got = regression.pearson(truth * 1e9, pred * 1e-9, sample_weight=weight)
    assert got == pytest.approx(both / np.sqrt(one * other), abs=1e-12)
    lins = 2 * np.cov(truth, pred, ddof=0)[0, 1] / (truth.var() + pred.var() + (truth - pred).mean() ** 2)
    assert regression.concordance(truth, pred, ddof=0) == pytest.approx(lins, abs=1e-12)


@pytest.mark.parametrize(
    ("spec", "truth", "pred", "message"),
    [
        ("mape", [1, 0], [1, 1], "truth has 0 at index 1.*wape"),
        ("rmsle", [1, 2], [-1.0, 2], r"prediction has -1\.0 at index 0"),
        ("poisson_deviance", [0, 1], [1, 0], "predictions above 0.*index 1"),
        ("gamma_deviance", [0, 1], [1, 1], "true values above 0.*index 0"),
        ("tweedie_deviance(power=0.5)", [1], [1], "between 0 and 1"),
        ("mape(multioutput=variance_weighted)", [1], [1], "only for r2"),
    ],
)
def test_numbers_outside_the_domain_are_refused(spec, truth, pred, message):
    with pytest.raises(InputError, match=message):
        jaeda.evaluate("regression", truth, pred, [spec])


@pytest.mark.parametrize("name", ["pearson", "spearman", "kendall", "wape"])
def test_a_truth_of_only_zeros_is_undefined(name):
    with pytest.warns(JaedaWarning, match="undefined"):
        assert np.isnan(getattr(regression, name)([0, 0, 0], [1, 2, 3]))


def test_percentages_are_exact_near_zero():
    assert regression.smape([0, 1e-9], [0, 3e-9]) == pytest.approx(0.5)
    assert regression.wape([0, 1e-9], [0, 3e-9]) == pytest.approx(2)


def test_the_largest_error_says_why_it_has_no_interval():
    with pytest.warns(JaedaWarning, match="no interval: a resample never"):
        assert (
            jaeda.evaluate("regression", [1, 2, 3], [1, 2, 5], ["max_error"], ci=0.95)["max_error"].ci is None
        )
