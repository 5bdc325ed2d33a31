"""The metrics of scores against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import jaeda
from jaeda import classification as ours
from tests.classification.samples import assert_close, multilabel, single_label

pytestmark = pytest.mark.filterwarnings("ignore")

BINARY, MULTICLASS = single_label(st.just(2)), single_label(st.integers(3, 5))
MAX_FPRS = st.sampled_from([None, 0.2, 0.5, 1])


@given(BINARY, st.integers(0, 1), MAX_FPRS, st.booleans())
def test_binary(sample, column, max_fpr, both_columns):
    positive, score = sample.truth == sample.classes[column], sample.scores[:, column]
    weights = {"sample_weight": sample.weights}
    sides, options = (
        (sample.truth, sample.scores if both_columns else score),
        {"pos_label": sample.classes[column], **weights},
    )
    assert_close(
        ours.roc_auc(*sides, max_fpr=max_fpr, **options),
        metrics.roc_auc_score(positive, score, max_fpr=max_fpr, **weights),
    )
    assert_close(
        ours.average_precision(*sides, **options), metrics.average_precision_score(positive, score, **weights)
    )
    assert_close(ours.log_loss(*sides, **options), metrics.log_loss(positive, score, **weights))
    for half in ("auto", True, False):
        wanted = metrics.brier_score_loss(positive, score, scale_by_half=half, **weights)
        assert_close(ours.brier(*sides, scale_by_half=half, **options), wanted)


@given(single_label(), st.booleans(), st.booleans())
def test_curves(sample, drop, whole_weights):
    weights = None if sample.weights is None else np.ceil(sample.weights) if whole_weights else sample.weights
    drop &= weights is None or whole_weights  # Which points are even would depend on rounding.
    options = {"sample_weight": weights, "drop_intermediate": drop}
    positive, score = sample.truth == sample.classes[1], sample.scores[:, 1]
    roc = ours.roc_curve(sample.truth, sample.scores, pos_label=sample.classes[1], **options)
    assert_close([roc.x, roc.y, roc.thresholds], metrics.roc_curve(positive, score, **options))
    precision, recall, thresholds = metrics.precision_recall_curve(positive, score, **options)
    pr = ours.pr_curve(positive, score, **options)
    assert_close([pr.x, pr.y, pr.thresholds], [recall, precision, [*thresholds, np.inf]])


@pytest.mark.parametrize("average", ["micro", "macro", "weighted", None])
@given(MULTICLASS)
def test_each_class_against_the_rest(average, sample):
    sides, options = (sample.truth, sample.scores), {"average": average, "sample_weight": sample.weights}
    wanted = metrics.roc_auc_score(*sides, multi_class="ovr", **options)
    assert_close(ours.roc_auc(*sides, multi_class="ovr", **options), wanted)
    assert_close(
        ours.average_precision(*sides, **options), metrics.average_precision_score(*sides, **options)
    )


@given(MULTICLASS, st.sampled_from(["macro", "weighted"]))
def test_each_pair_of_classes(sample, average):
    options = {"average": average, "multi_class": "ovo", "labels": sample.classes}
    wanted = metrics.roc_auc_score(sample.truth, sample.scores, **options)
    assert_close(ours.roc_auc(sample.truth, sample.scores, **options), wanted)


@pytest.mark.parametrize("average", ["micro", "macro", "weighted", "samples", None])
@given(multilabel(complete=True), MAX_FPRS)
def test_multilabel(average, sample, max_fpr):
    sides, options = (sample.truth[:12], sample.scores[:12]), {"average": average}
    options["sample_weight"] = None if sample.weights is None else sample.weights[:12]
    assert_close(
        ours.roc_auc(*sides, max_fpr=max_fpr, **options),
        metrics.roc_auc_score(*sides, max_fpr=max_fpr, **options),
    )
    assert_close(
        ours.average_precision(*sides, **options), metrics.average_precision_score(*sides, **options)
    )


@pytest.mark.parametrize("average", ["macro", "weighted", "samples"])
def test_labels_and_examples_without_positives(average):
    sides = [[1, 0, 0], [0, 1, 0], [0, 0, 0], [1, 1, 0]], np.random.default_rng(0).random((4, 3))
    assert_close(ours.roc_auc(*sides, average=average), metrics.roc_auc_score(*sides, average=average))
    assert_close(
        ours.average_precision(*sides, average=average),
        metrics.average_precision_score(*sides, average=average),
    )


@given(single_label(st.integers(3, 5), complete=False), st.integers(1, 4), st.booleans())
def test_losses_and_top_k(sample, k, named):
    sides, options = (
        (sample.truth, sample.scores),
        {"labels": sample.classes, "sample_weight": sample.weights},
    )
    mine = {"classes": sample.classes, "sample_weight": sample.weights} if named else options
    assert_close(ours.log_loss(*sides, **mine), metrics.log_loss(*sides, **options))
    assert_close(ours.brier(*sides, **mine), metrics.brier_score_loss(*sides, **options))
    assert_close(ours.accuracy(*sides, k=k, **mine), metrics.top_k_accuracy_score(*sides, k=k, **options))


def test_one_hot_truth_has_a_log_loss():
    truth, scores = [[0, 1, 0], [1, 0, 0]], [[0.1, 0.7, 0.2], [0.5, 0.25, 0.25]]
    assert_close(ours.log_loss(truth, scores), metrics.log_loss(truth, scores))


def test_top_k_of_a_single_score():
    assert ours.accuracy([0, 1, 1], [0.2, 0.4, 0.9], k=1) == pytest.approx(2 / 3)
    assert ours.accuracy([0, 1, 1], [0.2, 0.4, 0.9], k=2) == 1


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_certain_error_costs_what_the_type_allows(kind):
    score = np.array([1, 0.5, 0], kind)
    assert ours.log_loss([0, 1, 1], score) == pytest.approx(metrics.log_loss([0, 1, 1], score), rel=1e-6)


def test_scores_are_ranked_as_they_are():
    assert ours.roc_auc([0, 1, 0, 1], [20.5, 21.5, 22.5, 23.5]) == 0.75
    assert ours.roc_auc([0, 0, 1, 1], [0.001, 0.002, 0.003, 0.004]) == 1
    assert ours.roc_auc([0, 1, 0, 1], [0.0, -0.0, 1, 1 + 1e-15]) == 0.625
    assert ours.roc_auc([0, 1, 0, 1], [1, 2, 3, 5]) == 0.75


def test_a_class_without_examples_leaves_the_mean():
    scores = np.array([[0.6, 0.3, 0.1], [0.4, 0.5, 0.1], [0.5, 0.2, 0.3], [0.2, 0.7, 0.1]])
    wanted = np.mean([metrics.roc_auc_score(np.array([0, 0, 1, 1]) == c, scores[:, c]) for c in (0, 1)])
    with pytest.warns(jaeda.JaedaWarning, match="leaves out the classes that have no true example: 2"):
        assert ours.roc_auc([0, 0, 1, 1], scores, multi_class="ovr") == wanted
    assert ours.roc_auc([0, 0, 1, 1], scores, multi_class="ovo") == wanted


@given(
    single_label() | multilabel(complete=True),
    st.sampled_from([2, 7, 100]),
    st.sampled_from(["micro", "macro", "weighted"]),
)
def test_bins_keep_within_their_bound(sample, bins, average):
    specs = ["roc_auc(multi_class=ovr)", "average_precision"]
    if sample.truth.ndim == 2 or len(sample.classes) == 2:
        specs.append("roc_auc(max_fpr=0.3)")
    options = {"average": average, "sample_weight": sample.weights, "pos_label": sample.classes[1]}
    exact = jaeda.evaluate("classification", sample.truth, sample.scores, specs, **options)
    binned = jaeda.evaluate("classification", sample.truth, sample.scores, specs, bins=bins, **options)
    rounded = jaeda.evaluate(
        "classification", sample.truth, np.minimum(sample.scores * bins // 1, bins - 1), specs, **options
    )
    for spec in specs:
        bound = float(binned[spec].signature.partition("error_bound=")[2].partition(",")[0])
        assert abs(binned[spec].value - exact[spec].value) <= bound + 1e-12
        assert_close(binned[spec].value, rounded[spec].value)


def test_the_bound_is_small_and_is_said():
    rng = np.random.default_rng(0)
    score = rng.random(20_000)
    with pytest.warns(jaeda.JaedaWarning, match=r"bins=1000 is within 0\.000\d+ of the exact"):
        ours.roc_auc(rng.random(len(score)) < score, score, bins=1000)
