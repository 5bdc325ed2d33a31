from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import jaeda
from jaeda import InputError, recommendation
from tests.commands import run, values

EXAMPLES = Path(__file__).parents[2] / "examples" / "ratings"
ERRORS = {"rmse": root_mean_squared_error, "mae": mean_absolute_error}
TRUTH, PRED = [4.0, 2.0, 5.0, 3.0], [3.5, 3.0, 4.5, 3.0]
INTERVAL = {"lower": [3.0, 2.5, 4.0, 2.0], "upper": [4.0, 3.5, 5.0, 4.0]}


def ratings(seed):
    random = np.random.default_rng(seed)
    truth, doubt = random.integers(1, 6, 40), random.random(40)
    return truth, truth + doubt * random.normal(size=40), doubt, random.integers(1, 4, 40)


@given(st.integers(0, 2**32), st.booleans())
def test_errors_and_intervals_agree_with_their_definitions(seed, weighted):
    truth, pred, doubt, weight = ratings(seed)
    weight = weight if weighted else None
    data = {"lower": pred - doubt, "upper": pred + doubt, "sample_weight": weight}
    expected = {name: error(truth, pred, sample_weight=weight) for name, error in ERRORS.items()}
    expected["interval_coverage"] = np.average(np.abs(truth - pred) <= doubt, weights=weight)
    expected["interval_width"] = np.average(2 * doubt, weights=weight)
    result = jaeda.evaluate("ratings", truth, pred, list(expected), **data)
    assert {spec: score.value for spec, score in result.items()} == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, 2**32), st.integers(0, 39), st.sampled_from(list(ERRORS)))
def test_confidence_is_the_error_of_the_most_certain(seed, dropped, error):
    truth, pred, doubt, weight = ratings(seed)
    kept = np.argsort(doubt)[: 40 - dropped]
    options = {"drop": dropped / 40, "error": error}
    expected = pytest.approx(ERRORS[error](truth[kept], pred[kept]), rel=1e-9)
    assert recommendation.confidence(truth, pred, uncertainty=doubt, **options) == expected
    assert recommendation.confidence(truth, pred, lower=-doubt, upper=doubt, **options) == expected
    truths, preds, doubts = (np.repeat(column, weight) for column in (truth, pred, doubt))
    assert recommendation.confidence(
        truth, pred, uncertainty=doubt, sample_weight=weight, **options
    ) == pytest.approx(recommendation.confidence(truths, preds, uncertainty=doubts, **options), rel=1e-9)


def test_ties_are_dropped_in_equal_part():
    found = recommendation.confidence(
        [0, 0, 0, 0], [1, 2, 4, 9], uncertainty=[0, 1, 1, 2], drop=0.5, error="mae"
    )
    assert found == (1 + (2 + 4) / 2) / 2


def test_intervals_of_one_width_rank_nothing():
    truth, pred, _, _ = ratings(0)
    found = recommendation.confidence(truth, pred, lower=pred - 0.7, upper=pred + 0.7, drop=0.5)
    assert found == pytest.approx(recommendation.rmse(truth, pred), rel=1e-12)


def test_the_ends_of_an_interval_are_inside_it():
    result = jaeda.evaluate("ratings", TRUTH, PRED, ci=0.9, resamples=20, **INTERVAL)
    assert [result[spec].value for spec in ("interval_coverage", "interval_width", "mae")] == [
        0.75,
        1.25,
        0.5,
    ]
    assert result["interval_coverage"].ci == pytest.approx(
        tuple(binomtest(3, 4).proportion_ci(0.9, "wilson"))
    )


def test_the_usual_metrics_follow_the_data():
    assert list(jaeda.evaluate("ratings", TRUTH, PRED)) == ["rmse", "mae"]
    assert list(jaeda.evaluate("ratings", TRUTH, PRED, uncertainty=PRED)) == ["rmse", "mae", "confidence"]
    assert list(jaeda.evaluate("ratings", TRUTH, **INTERVAL)) == ["interval_coverage", "interval_width"]


@pytest.mark.parametrize("keep_units", [True, False])
def test_details(keep_units):
    evaluator = jaeda.Evaluator("ratings", nominal=0.8, error="mae", keep_units=keep_units)
    evaluator.update(TRUTH, PRED, uncertainty=[1, 2, 3, 4], **INTERVAL)
    details = evaluator.compute().details
    assert list(details["intervals"]["share"]) == [0.75, 0.25, 0]
    assert list(details["intervals"]["difference"]) == pytest.approx([-0.05, 0.15, -0.1])
    assert "is 2.5." in details["intervals"].note  # 1.25 + 2 ÷ 0.2 × 0.5 ÷ 4
    by_uncertainty, best = details["confidence_curve"].curves
    assert by_uncertainty.y[[0, 25, 50, 75]] == pytest.approx([0.5, 2 / 3, 0.75, 0.5])
    assert best.y[[0, 25, 50, 75]] == pytest.approx([0.5, 1 / 3, 0.25, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recommendation.interval_width(TRUTH, PRED), "need lower and upper"),
        (lambda: recommendation.interval_width(TRUTH, PRED, lower=PRED), "only lower"),
        (lambda: recommendation.interval_width(TRUTH, lower=PRED, upper=[1]), "truth has 4 and upper has 1"),
        (lambda: recommendation.confidence(TRUTH, PRED), "needs each prediction's uncertainty"),
        (lambda: recommendation.confidence(TRUTH, PRED, uncertainty=PRED, drop=1), "below 1"),
        (lambda: recommendation.rmse(TRUTH), "predicted ratings are missing"),
        (lambda: recommendation.interval_coverage(TRUTH, nominal=90, **INTERVAL), "at most 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_files_and_frames_join_by_user_and_item():
    truth, pred = (pd.read_csv(EXAMPLES / name) for name in ("test.csv", "bayesian.csv"))
    both = truth.merge(pred)
    found = values("ratings", EXAMPLES / "test.csv", EXAMPLES / "bayesian.csv")
    assert found["rmse"] == pytest.approx(root_mean_squared_error(both.rating, both.prediction))
    assert found["interval_coverage"] == pytest.approx(both.rating.between(both.lower, both.upper).mean())
    for sides in ((truth, pred), (both,)):
        assert {
            spec: score.value for spec, score in jaeda.evaluate("ratings", *sides).items()
        } == pytest.approx(found)


def test_swapped_files_are_recognised():
    outcome = run("ratings", EXAMPLES / "bayesian.csv", EXAMPLES / "test.csv")
    assert outcome.code == 2
    assert "Give the truth first" in outcome.err
