"""The metrics of labels against scikit-learn."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import jaeda
from jaeda import classification as ours
from tests.classification.samples import assert_close, multilabel, single_label

pytestmark = pytest.mark.filterwarnings("ignore")

AVERAGES = ["micro", "macro", "weighted", None]
ZERO_DIVISIONS = st.sampled_from(["warn", 0, 1, math.nan])
BETAS = st.sampled_from([0, 0.5, 2])


def assert_rates_agree(truth, pred, beta, **options):
    *wanted, _ = metrics.precision_recall_fscore_support(truth, pred, beta=beta, **options)
    got = [ours.precision(truth, pred, **options), ours.recall(truth, pred, **options)]
    assert_close([*got, ours.fbeta(truth, pred, beta=beta, **options)], wanted)
    assert_close(ours.f1(truth, pred, **options), metrics.f1_score(truth, pred, **options))


@pytest.mark.parametrize("average", AVERAGES)
@given(single_label(complete=False), ZERO_DIVISIONS, BETAS, st.data())
def test_multiclass_rates(average, sample, zero_division, beta, data):
    labels = data.draw(st.none() | st.lists(st.sampled_from(sample.classes), min_size=1, unique=True))
    options = {"average": average, "labels": labels, "zero_division": zero_division}
    assert_rates_agree(sample.truth, sample.pred, beta, sample_weight=sample.weights, **options)


@given(single_label(st.just(2), complete=False), ZERO_DIVISIONS, BETAS, st.integers(0, 1))
def test_binary_rates(sample, zero_division, beta, positive):
    options = {"average": "binary", "pos_label": sample.classes[positive], "zero_division": zero_division}
    assert_rates_agree(sample.truth, sample.pred, beta, sample_weight=sample.weights, **options)


@pytest.mark.parametrize("average", [*AVERAGES, "samples"])
@given(multilabel(), ZERO_DIVISIONS, BETAS, st.data())
def test_multilabel_rates(average, sample, zero_division, beta, data):
    labels = data.draw(st.none() | st.lists(st.sampled_from(sample.classes), min_size=1, unique=True))
    options = {"average": average, "labels": labels, "zero_division": zero_division}
    assert_rates_agree(sample.truth, sample.pred, beta, sample_weight=sample.weights, **options)
    assert_close(
        ours.f1(sample.truth, sample.scores, **options), ours.f1(sample.truth, sample.pred, **options)
    )


@given(single_label(complete=False) | multilabel())
def test_the_four_counts_and_their_rates(sample):
    sides, weights = (sample.truth, sample.pred), {"sample_weight": sample.weights}
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(*sides, **weights).reshape(-1, 4).T
    table = ours.per_class(*sides, **weights)
    assert_close([table[name] for name in ("tn", "fp", "fn", "tp", "support")], [tn, fp, fn, tp, tp + fn])
    assert_close(
        [table[name] for name in ("precision", "recall", "f1")],
        metrics.precision_recall_fscore_support(*sides, **weights)[:3],
    )
    negatives = np.where(fp + tn > 1e-12, fp + tn, np.inf)
    assert_close(ours.fall_out(*sides, average=None, **weights), fp / negatives)
    assert_close(ours.specificity(*sides, average="macro", **weights), np.mean(tn / negatives))
    if negatives.min() < np.inf:
        assert_close(ours.fall_out(*sides, average="micro", **weights), fp.sum() / (fp + tn).sum())
    assert_close(ours.accuracy(*sides, **weights), metrics.accuracy_score(*sides, **weights))


@given(single_label(complete=False), st.sampled_from([None, "true", "pred", "all"]))
def test_the_whole_matrix(sample, normalize):
    sides, weights = (sample.truth, sample.pred), {"sample_weight": sample.weights}
    assert_close(ours.mcc(*sides, **weights), metrics.matthews_corrcoef(*sides, **weights))
    assert_close(
        ours.balanced_accuracy(*sides, **weights), metrics.balanced_accuracy_score(*sides, **weights)
    )
    for labels in (None, sample.classes[::-1], [sample.truth[0]]):
        options = {"labels": labels, "normalize": normalize, **weights}
        assert_close(
            ours.confusion_matrix(*sides, **options).counts, metrics.confusion_matrix(*sides, **options)
        )


@given(single_label())
def test_adjusted_balanced_accuracy(sample):
    options = {"adjusted": True, "sample_weight": sample.weights}
    wanted = metrics.balanced_accuracy_score(sample.truth, sample.pred, **options)
    assert_close(ours.balanced_accuracy(sample.truth, sample.pred, **options), wanted)


@given(single_label(st.just(2)), st.sampled_from([None, 0.25, 0.5, 1]), st.integers(0, 1))
def test_a_score_is_that_of_pos_label(sample, threshold, column):
    positive, negative = sample.classes[column], sample.classes[1 - column]
    score = sample.scores[:, column]
    score[0] = 0.25
    wanted = metrics.f1_score(
        sample.truth, np.where(score >= (threshold or 0.5), positive, negative), pos_label=positive
    )
    assert_close(ours.f1(sample.truth, score, pos_label=positive, threshold=threshold), wanted)
    options = {"pos_label": positive, "threshold": threshold or 0.5}
    assert_close(ours.f1(sample.truth, sample.scores, **options), wanted)
    assert_close(
        ours.f1(sample.truth, sample.scores[:, ::-1], classes=sample.classes[::-1], **options), wanted
    )


@given(single_label())
def test_score_columns_become_labels_by_argmax(sample):
    wanted = metrics.f1_score(sample.truth, np.array(sample.classes)[sample.scores.argmax(1)], average=None)
    assert_close(ours.f1(sample.truth, sample.scores, average=None), wanted)
    assert_close(ours.f1(sample.truth, sample.scores, average=None, classes=sample.classes), wanted)


@pytest.mark.parametrize("classes", [2, 100, 1000, 3000])
@pytest.mark.parametrize(("first", "kind"), [(0, np.int64), (1, np.int16), (-5, np.int32)])
def test_input_large_enough_for_threads(classes, first, kind):
    rng = np.random.default_rng(classes)
    truth = np.sort(rng.integers(0, classes, 300_000))  # Later chunks bring larger labels.
    pred = np.where(rng.random(len(truth)) < 0.7, truth, rng.integers(0, classes, len(truth)))
    hits = np.bincount(truth[truth == pred], minlength=classes)
    wanted = 2 * hits / (np.bincount(truth) + np.bincount(pred))
    assert_close(ours.f1((truth + first).astype(kind), pred + first, average=None), wanted)


@pytest.mark.parametrize(
    "kinds", [(bool, bool), (bool, int), (np.uint8, bool), (np.int8, float), (np.uint64, np.int32)]
)
def test_any_type_of_number_is_a_label(kinds):
    truth, pred = np.array([0, 1, 1, 0, 1]).astype(kinds[0]), np.array([1, 1, 0, 0, 1]).astype(kinds[1])
    assert ours.f1(truth, pred) == pytest.approx(2 / 3)
    assert ours.f1(truth[::-1], pred[::-1], pos_label=False) == pytest.approx(1 / 2)


def test_options_stay_with_their_own_metric():
    wanted = {"precision": 2 / 3, "precision(pos_label=0)": 1, "f1(average=macro)": 11 / 15, "fall_out": 0.5}
    result = jaeda.evaluate("classification", [0, 0, 1, 1], [0, 1, 1, 1], list(wanted))
    assert {spec: result[spec].value for spec in wanted} == pytest.approx(wanted)


def test_classes_that_are_only_predicted_count():
    truth, pred = ["고양이", "강아지", "고양이"], ["고양이", "토끼", "고양이"]
    result = jaeda.evaluate(
        "classification", truth, pred, ["accuracy", "f1(average=macro)", "f1(average=none)"]
    )
    assert result["accuracy"].value == pytest.approx(2 / 3)
    assert result["f1(average=macro)"].value == pytest.approx(1 / 3)
    assert result["f1(average=none)"].labels == ["강아지", "고양이", "토끼"]
