"""The example, with implicit's ALS and scikit-surprise's SVD."""

import runpy
import sys
from pathlib import Path

import pytest

from jaeda.recommendation import robustness, stability

pytestmark = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")
EXAMPLE = Path(__file__).parents[2] / "examples" / "recommender_experiments.py"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [str(EXAMPLE), str(folder)])
        return runpy.run_path(str(EXAMPLE), run_name="__main__") | {"reports": folder}


def test_every_outcome_has_a_report(example):
    assert len(example["outcomes"]) == 7
    assert all(
        "<svg" in (example["reports"] / f"{name}.html").read_text("utf-8") for name in example["outcomes"]
    )


def test_a_larger_attack_pushes_svd_further_and_sinking_lowers_it(example):
    pushed = example["outcomes"]["svd-robustness"]
    for rows in pushed.trials.partition_by("target"):
        assert rows["prediction_shift"].is_sorted() and rows["prediction_shift"][0] > 0
    assert pushed.hit_ratio_after > pushed.hit_ratio_before
    sunk = robustness(example["SVD"], example["ratings"], goal="sink", size=0.1, targets=[42])
    assert sunk.prediction_shift < -0.1


@pytest.mark.parametrize("model", ["als", "svd"])
def test_another_seed_changes_the_lists_more_than_dropping_a_few_ratings(example, model):
    outcome = example["outcomes"][f"{model}-stability"]
    assert 0 < outcome.seed_baseline < outcome.jaccard < 1
    assert outcome == stability(example[model.upper()], example["ratings"])


@pytest.mark.parametrize("model", ["als", "svd"])
def test_each_size_is_measured(example, model):
    trials = example["outcomes"][f"{model}-scalability"].trials
    assert trials["ratings"].to_list() == [6000, 12000, 24000]
    assert trials.drop("fit_memory_mb").min_horizontal().min() > 0
