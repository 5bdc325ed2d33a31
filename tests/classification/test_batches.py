"""Batches, compact state, slices and inference."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import jaeda
from tests.classification.samples import assert_close, multilabel, single_label

pytestmark = pytest.mark.filterwarnings("ignore")

OF_LABELS = ["accuracy", "f1(average=macro)", "recall(average=none)", "fall_out(average=micro)"]
OF_SCORES = [
    "average_precision",
    "roc_auc(multi_class=ovr)",
    "roc_auc(multi_class=ovr,bins=10)",
    "average_precision(average=micro,bins=5)",
]


def assert_batching_changes_nothing(truth, pred, weights, specs, step, keep_units, **options):
    whole = jaeda.evaluate("classification", truth, pred, specs, sample_weight=weights, **options)
    evaluator = jaeda.Evaluator("classification", specs, keep_units=keep_units, **options)
    order = np.argsort(truth, kind="stable")[::-1] if truth.ndim == 1 else np.arange(len(truth))
    for rows in np.array_split(order, -(-len(order) // step)):  # Each class is first seen in a late batch.
        evaluator.update(truth[rows], pred[rows], sample_weight=None if weights is None else weights[rows])
    result = pickle.loads(pickle.dumps(evaluator)).compute()
    for spec in specs:
        assert_close(result[spec].value, whole[spec].value)
        assert result[spec].signature == whole[spec].signature
    assert result.details.keys() == whole.details.keys()
    assert_close(result.details["per_class"]["tn"], whole.details["per_class"]["tn"])


@given(
    single_label(),
    st.sampled_from(["labels", "columns", "named", "one score"]),
    st.sampled_from([1, 7]),
    st.booleans(),
)
def test_labels_first_seen_late(sample, form, step, keep_units):
    specs, options = [*OF_LABELS, "mcc"], {"pos_label": sample.classes[0]}
    truth, pred = sample.truth, sample.pred
    if form != "labels":
        specs, pred = [*specs, *OF_SCORES, "log_loss", "brier", "accuracy@1"], sample.scores
    if form == "named":
        options["classes"] = sample.classes
    if form == "one score":
        truth, pred = np.where(truth == sample.classes[0], truth, sample.classes[1]), pred[:, 0]
        pred[:3] = 0.5, 0, 1  # A batch of only 0.0 and 1.0 is still scores.
    assert_batching_changes_nothing(truth, pred, sample.weights, specs, step, keep_units, **options)


@given(multilabel(complete=True), st.booleans())
def test_multilabel_batches(sample, keep_units):
    specs = [*OF_LABELS, *OF_SCORES, "f1(average=samples)", "precision(average=samples,labels=[1])"]
    assert_batching_changes_nothing(sample.truth, sample.scores, sample.weights, specs, 4, keep_units)


def state_size(evaluator):
    return len(pickle.dumps(evaluator))


def test_compact_exact_auc_keeps_only_the_scores():
    rng = np.random.default_rng(0)
    evaluator = jaeda.Evaluator("classification", ["roc_auc", "average_precision"], keep_units=False)
    for _ in range(20):
        evaluator.update(rng.integers(0, 2, 5000), rng.random(5000, np.float32))
    assert state_size(evaluator) < 4.1 * evaluator.units
    for method in ("delong", "bootstrap"):
        low, high = evaluator.compute(method=method, resamples=100)["roc_auc"].ci
        assert high - low == pytest.approx(2 * 1.96 / np.sqrt(3 * evaluator.units), rel=0.2)


def test_a_thousand_classes_keep_small_state():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(0, 1000, 400), rng.dirichlet(np.ones(1000), 400)
    specs = ["accuracy@5", "log_loss", "brier", "f1(average=macro)"]
    for keep_units in (True, False):
        evaluator = jaeda.Evaluator("classification", specs, keep_units=keep_units)
        for rows in np.split(np.arange(400), 4):
            evaluator.update(truth[rows], scores[rows])
        assert_close(
            evaluator.compute()["log_loss"].value, metrics.log_loss(truth, scores, labels=range(1000))
        )
        assert state_size(evaluator) < scores.nbytes / 20


def test_wide_columns_that_a_batch_cannot_name_are_refused():
    evaluator = jaeda.Evaluator("classification", ["log_loss"])
    evaluator.update([1, 2], np.full((2, 100), 0.01))
    with pytest.raises(jaeda.InputError, match=r"100 score columns.*classes="):
        evaluator.update([100, 2], np.full((2, 100), 0.01))


@given(single_label(st.integers(3, 5)))
def test_a_slice_reads_the_columns_as_the_whole_does(sample):
    last = sample.truth == sample.classes[-1]
    result = jaeda.evaluate("classification", sample.truth, sample.scores, ["accuracy", "log_loss"], by=last)
    right = np.array(sample.classes)[sample.scores.argmax(1)] == sample.truth
    assert_close(result.slices["by=False"]["accuracy"].value, right[~last].mean())
    wanted = metrics.log_loss(sample.truth[~last], sample.scores[~last], labels=sample.classes)
    assert_close(result.slices["by=False"]["log_loss"].value, wanted)


@pytest.mark.parametrize(
    ("truth", "pred"), [([0, 0], [1, 2]), (["가", "나"], ["다", "다"]), ([1, 1], [0.6, 0.7])]
)
def test_a_repeated_id_with_other_data_is_refused(truth, pred):
    with pytest.raises(jaeda.InputError, match="id 7 is repeated with different data"):
        jaeda.evaluate("classification", truth, pred, ["accuracy"], ids=[7, 7])


def test_proportions_get_wilson_intervals():
    truth, pred = [1] * 30 + [0] * 20, [1] * 24 + [0] * 6 + [1] * 3 + [0] * 17
    counts = {
        "accuracy": (41, 50),
        "precision": (24, 27),
        "recall": (24, 30),
        "specificity": (17, 20),
        "fall_out": (3, 20),
    }
    for keep_units in (True, False):
        evaluator = jaeda.Evaluator("classification", [*counts, "f1"], keep_units=keep_units)
        evaluator.update(truth, pred)
        result = evaluator.compute(ci=0.95)
        for spec, (successes, trials) in counts.items():
            assert_close(result[spec].ci, stats.binomtest(successes, trials).proportion_ci(method="wilson"))
        assert result["f1"].method != "wilson"
    weighted = jaeda.evaluate(
        "classification", truth, pred, list(counts), sample_weight=range(50), ci=0.95, resamples=20
    )
    assert not {weighted[spec].method for spec in counts} & {"wilson", None}


def test_the_bootstrap_of_labels_ignores_order_and_compaction():
    rng = np.random.default_rng(0)
    truth, pred = np.array(["긍정", "부정", "중립"])[rng.integers(0, 3, (2, 300))]
    intervals = []
    for keep_units, order in ((True, slice(None)), (False, slice(None, None, -1))):
        evaluator = jaeda.Evaluator("classification", ["f1(average=macro)"], keep_units=keep_units)
        evaluator.update(truth[order], pred[order])
        intervals.append(evaluator.compute(ci=0.9, resamples=50)["f1(average=macro)"].ci)
    assert intervals[0] == intervals[1]


def test_labels_can_be_compared_with_scores():
    truth, labels, scores = [0, 1] * 20, [0, 1] * 10 + [1, 0] * 10, [0.2, 0.9] * 19 + [0.6, 0.4]
    systems = {"labels": labels, "scores": scores}
    (row,) = jaeda.compare("classification", truth, systems, ["accuracy"]).comparisons
    assert (row.test, row.difference) == ("randomization", pytest.approx(0.45))
    assert row.p_value < 0.01
    (row,) = jaeda.compare("classification", truth, systems, ["accuracy"], test="mcnemar").comparisons
    assert row.p_value == pytest.approx(stats.binomtest(0, 18).pvalue)
