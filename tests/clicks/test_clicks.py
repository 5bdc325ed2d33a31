from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, entropy
from sklearn import metrics as reference

import jaeda
from jaeda import InputError, JaedaWarning, clicks
from jaeda._kernels.clicks import pairs_by_group
from tests.commands import run, run_json, values

EXAMPLES = Path(__file__).parents[2] / "examples" / "clicks"
SPECS = ["ctr", "log_loss", "normalized_entropy", "roc_auc", "group_auc"]


@st.composite
def logs(draw):
    """Our arguments, and the same as a row for each impression."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, counted = draw(st.integers(2, 40)), draw(st.booleans())
    shown = random.integers(0, 6, size) if counted else np.ones(size, int)
    clicked = random.binomial(shown, 0.4)
    pred = random.random(size).round(draw(st.sampled_from([0, 1, 9])))
    groups = random.integers(4, size=size) * draw(st.sampled_from([1, -(10**15)]))
    weight = random.integers(1, 9, size) / 3 if draw(st.booleans()) else None
    shown[:2], clicked[:2], groups[:2] = 1, [0, 1], 0
    rows = np.repeat(np.arange(size), shown)
    each = pd.DataFrame(
        {"pred": pred[rows], "group": groups[rows], "weight": 1 if weight is None else weight[rows]}
    )
    each["click"] = np.concatenate([np.arange(n) < k for n, k in zip(shown, clicked, strict=True)])
    return (clicked, pred), {"impressions": shown if counted else None, "sample_weight": weight}, groups, each


@given(logs())
def test_agrees_with_scikit_learn(log):
    sides, data, _, each = log
    rate = np.average(each.click, weights=each.weight)
    loss = reference.log_loss(each.click, each.pred, sample_weight=each.weight)
    auc = reference.roc_auc_score(each.click, each.pred, sample_weight=each.weight)
    assert clicks.ctr(sides[0], **data) == pytest.approx(rate, rel=1e-9)
    assert clicks.log_loss(*sides, **data) == pytest.approx(loss, rel=1e-9)
    assert clicks.roc_auc(*sides, **data) == pytest.approx(auc, abs=1e-9)
    assert clicks.normalized_entropy(*sides, **data) == pytest.approx(
        loss / entropy([rate, 1 - rate]), rel=1e-9
    )
    given_rate = clicks.normalized_entropy(*sides, base_rate=0.1, **data)
    assert given_rate == pytest.approx(loss / entropy([0.1, 0.9]), rel=1e-9)


@given(logs(), st.sampled_from(["impressions", "clicks", "uniform"]))
def test_group_auc_is_the_mean_of_scikit_learns_aucs(log, weighting):
    sides, data, groups, each = log
    mixed = [part for _, part in each.groupby("group") if part.click.nunique() == 2]
    aucs = [reference.roc_auc_score(part.click, part.pred, sample_weight=part.weight) for part in mixed]
    sizes = [
        {"impressions": part.weight.sum(), "clicks": part.weight[part.click].sum(), "uniform": 1}[weighting]
        for part in mixed
    ]
    found = clicks.group_auc(*sides, groups=groups, weighting=weighting, **data)
    assert found == pytest.approx(np.average(aucs, weights=sizes), abs=1e-9)


@given(logs(), st.sampled_from([2, 7, 1000]))
def test_binned_auc_is_within_its_bound(log, bins):
    sides, data, _, each = log
    with pytest.warns(JaedaWarning, match="of the exact value") as said:
        found = clicks.roc_auc(*sides, bins=bins, **data)
    binned = np.minimum(np.floor(each.pred * bins), bins - 1)
    assert found == pytest.approx(reference.roc_auc_score(each.click, binned, sample_weight=each.weight))
    bound = float(str(said[0].message).split()[5])
    assert abs(found - clicks.roc_auc(*sides, **data)) <= bound + 1e-9


def test_ctr_from_counts_is_not_a_mean_of_rates():
    assert clicks.ctr([5], impressions=[100]) == 0.05
    assert clicks.ctr([5, 1], [0.04, 0.01], impressions=[100, 300]) == 0.015


def test_float32_is_clipped_at_its_own_epsilon():
    pred = np.array([0, 1, 0.5], np.float32)
    assert clicks.log_loss([1, 0, 1], pred) == pytest.approx(reference.log_loss([1, 0, 1], pred), rel=1e-6)


def test_many_chunks_add_up():
    random = np.random.default_rng(0)
    pred = random.random(150_000)
    clicked = random.random(len(pred)) < pred
    assert clicks.log_loss(clicked, pred) == pytest.approx(reference.log_loss(clicked, pred), rel=1e-12)


@pytest.mark.parametrize("keep_units", [True, False])
@pytest.mark.parametrize("clicked", [0, 7])
def test_the_interval_of_ctr_is_wilsons_over_impressions(clicked, keep_units):
    evaluator = jaeda.Evaluator("clicks", ["ctr"], keep_units=keep_units)
    evaluator.update([clicked, 0], impressions=[20, 30])
    expected = binomtest(clicked, 50).proportion_ci(0.95, "wilson")
    assert evaluator.compute(ci=0.95)["ctr"].ci == pytest.approx(tuple(expected), abs=1e-9)


def test_weighted_clicks_are_not_trials():
    result = jaeda.evaluate("clicks", [1, 0, 0, 1], sample_weight=[1, 10, 10, 1], ci=0.9, resamples=50)
    assert result["ctr"].method == "jackknife"


def test_counts_have_the_intervals_of_their_impressions():
    shown, clicked, pred = np.array([900, 600, 300]), np.array([30, 50, 60]), np.array([0.03, 0.1, 0.15])
    each = np.concatenate([np.arange(n) < k for n, k in zip(shown, clicked, strict=True)])
    options = {"metrics": SPECS[:4], "ci": 0.9, "resamples": 2000}
    counted = jaeda.evaluate("clicks", clicked, pred, impressions=shown, **options)
    listed = jaeda.evaluate("clicks", each, np.repeat(pred, shown), **options)
    for spec in ("ctr", "roc_auc"):
        assert counted[spec].ci == pytest.approx(listed[spec].ci, abs=1e-9)
    for spec in ("log_loss", "normalized_entropy"):
        assert counted[spec].ci == pytest.approx(listed[spec].ci, abs=np.ptp(listed[spec].ci) / 10)


@pytest.mark.parametrize("weighting", ["impressions", "uniform"])
def test_group_auc_resamples_groups(weighting):
    # Half of the groups are ranked perfectly and half backwards, so this is the mean of 16 coins.
    groups = np.repeat(np.arange(16), 20)
    clicked = np.tile([0, 1], 160)
    spec = f"group_auc(weighting={weighting})"
    result = jaeda.evaluate(
        "clicks", clicked, clicked ^ groups % 2, [spec], groups=groups, ci=0.95, method="bootstrap"
    )
    assert result[spec].ci == (0.25, 0.75)


@pytest.mark.parametrize("metric", [clicks.roc_auc, clicks.normalized_entropy])
def test_no_clicks_leave_a_metric_undefined(metric):
    with pytest.warns(JaedaWarning, match="is NaN"):
        assert np.isnan(metric([0, 0], [0.1, 0.2]))


def test_groups_of_one_class_leave_group_auc_undefined():
    with pytest.warns(JaedaWarning, match="no group has both"):
        assert np.isnan(clicks.group_auc([0, 1], [0.1, 0.2], groups=["a", "b"]))


def test_the_usual_metrics_follow_the_data():
    assert list(jaeda.evaluate("clicks", [0, 1])) == ["ctr"]
    assert list(jaeda.evaluate("clicks", [0, 1], [0.1, 0.2], groups=[1, 1])) == SPECS
    with pytest.warns(JaedaWarning, match="-2.5 at index 0, which is not a probability"):
        assert list(jaeda.evaluate("clicks", [0, 1], [-2.5, 3])) == ["ctr", "roc_auc"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clicks.ctr([0, -1]), "-1 at index 1"),
        (lambda: clicks.ctr([0.3], [1]), "clicks come first"),
        (lambda: clicks.ctr([0.05], impressions=[100]), "whole numbers .* 0.05 at index 0"),
        (lambda: clicks.ctr([1], impressions=[-1]), "impressions has -1"),
        (lambda: clicks.ctr([1, 1], impressions=[3]), "truth has 2 and impressions has 1"),
        (lambda: clicks.log_loss([1, 0]), "needs predicted probabilities"),
        (lambda: clicks.group_auc([1, 0], [0.2, 0.1]), "needs groups"),
        (lambda: clicks.group_auc([1, 0], [0.2, 0.1], groups=[1]), "truth has 2 and groups has 1"),
        (lambda: clicks.normalized_entropy([1], [0.2], base_rate=1), "below 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_kernel_checks_its_groups():
    with pytest.raises(ValueError, match="out of range"):
        pairs_by_group(np.array([-1]), 1, *np.ones((3, 1)))


@pytest.mark.parametrize("keep_units", [True, False])
def test_details(keep_units):
    table = pd.read_csv(EXAMPLES / "impressions.csv")
    evaluator = jaeda.Evaluator("clicks", ["roc_auc"], keep_units=keep_units)
    evaluator.update(table.click, table.new)
    details = evaluator.compute().details
    (roc,), (calibration,) = details["roc_curve"].curves, details["calibration"].curves
    np.testing.assert_allclose([roc.x, roc.y, roc.thresholds], reference.roc_curve(table.click, table.new))
    bins = table.groupby(pd.qcut(table.new, 20))
    np.testing.assert_allclose([calibration.x, calibration.y], [bins.new.mean(), bins.click.mean()])


def test_the_groups_without_an_auc_are_counted():
    result = jaeda.evaluate("clicks", [0, 1, 0, 0, 1], [0.1] * 5, ["group_auc"], groups=list("aabcd"))
    assert list(result.details["groups"]["groups"]) == [1, 2, 1]


def test_command_line():
    table = pd.read_csv(EXAMPLES / "counts.csv")
    found = values("clicks", EXAMPLES / "counts.csv", "--groups", "campaign")
    assert list(found) == SPECS
    assert found["ctr"] == table.clicks.sum() / table.impressions.sum()
    compared = run_json(
        "clicks", EXAMPLES / "impressions.csv", "--pred", "old", "--pred", "new", "-m", "roc_auc"
    )
    assert compared["comparisons"][0]["difference"] > 0
    assert (
        "name their column with --pred" in run("clicks", EXAMPLES / "impressions.csv", "-m", "log_loss").err
    )


def test_open_bandit_clicks(shared_data):
    document = run_json("clicks", shared_data / "tables/obd_clicks.csv", "--by", "policy", "--ci", "0.95")
    (system,) = document["systems"]
    assert system["metrics"]["ctr"]["value"] == 0.00575
    interval = system["slices"]["policy=bts"]["metrics"]["ctr"]["ci"]
    assert interval == pytest.approx([0.005456205431184981, 0.008722493761976277], abs=1e-9)
