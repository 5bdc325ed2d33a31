import json
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaeda
from jaeda import InputError, JaedaWarning, scores
from tests.commands import run, run_json, values

grades = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=4)
passes = st.lists(st.booleans(), min_size=3, max_size=7)


@given(st.lists(grades, min_size=1, max_size=20))
def test_averages_of_the_items_means(items):
    means = [np.mean(samples) for samples in items]
    expected = [np.mean(means), np.median(means), stats.trim_mean(means, 0.25)]
    found = [metric(items) for metric in (scores.mean, scores.median, scores.iqm)]
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-9)


@given(st.lists(passes, min_size=1, max_size=8), st.integers(1, 3))
def test_passing_against_every_draw(items, k):
    for metric, passed in ((scores.pass_at, any), (scores.pass_all_at, all)):
        expected = np.mean([np.mean([passed(draw) for draw in combinations(item, k)]) for item in items])
        assert metric(items, k=k) == pytest.approx(expected, abs=1e-12)
    drawn = [stats.hypergeom.pmf(k, len(item), sum(item), k) for item in items]
    assert scores.pass_all_at(items, k=k) == pytest.approx(np.mean(drawn), abs=1e-12)


IDS, PASSED = ["b", "a", "b", "a", "b", "c", "c"], [1, 0, 1, 1, 0, 1, 1]
MEANS = [1 / 2, 2 / 3, 1]


@pytest.mark.filterwarnings("error::jaeda.JaedaWarning")
def test_rows_with_one_id_are_samples_however_they_come():
    specs = ["mean", "median", "pass@2"]
    whole = jaeda.evaluate("scores", None, PASSED, specs, ids=IDS, by=[name < "c" for name in IDS], ci=None)
    assert (whole.units, list(whole.per_unit("mean").values())) == (3, pytest.approx(MEANS))
    assert whole.slices["by=True"].units == 2
    first, second = jaeda.Evaluator("scores", specs), jaeda.Evaluator("scores", specs)
    for at, (name, value) in enumerate(zip(IDS, PASSED, strict=True)):
        (first if at % 2 else second).update(None, [value], ids=[name])
    frame = pd.DataFrame({"item_id": IDS, "correct": np.array(PASSED, bool)})
    by_id = {"a": [0, 1], "b": [1, 1, 0], "c": [1, 1]}
    others = [jaeda.evaluate("scores", None, each, specs) for each in (frame, by_id)]
    for result in (first.merge(second).compute(), *others):
        assert result.to_flat_dict() == pytest.approx(
            {key: whole.to_flat_dict()[key] for key in result.to_flat_dict()}
        )


def test_the_item_is_the_unit_of_the_standard_error():
    result = jaeda.evaluate("scores", None, PASSED, ids=IDS, ci=0.95)
    assert result["mean"].se == pytest.approx(stats.sem(MEANS))


def test_too_few_samples_are_refused_when_no_more_can_come():
    with pytest.raises(InputError, match="the item 'a' has 2"):
        jaeda.evaluate("scores", None, PASSED, ["pass@3"], ids=IDS)
    evaluator = jaeda.Evaluator("scores", ["pass@3"])
    evaluator.update(None, PASSED, ids=IDS)
    with pytest.raises(InputError, match="2 have fewer"):
        evaluator.compute()
    evaluator.update(None, [0, 0], ids=["a", "c"])
    assert evaluator.compute()["pass@3"].value == 1


def test_a_slice_must_hold_whole_items():
    with pytest.raises(InputError, match="id 'b' differ in by"):
        jaeda.evaluate("scores", None, PASSED, ids=IDS, by=list(range(7)))


def test_right_or_wrong_items_suit_wilson_and_mcnemar():
    a, b = [True] * 14 + [False] * 6, [True] * 8 + [False] * 11 + [True]
    comparison = jaeda.compare("scores", None, {"a": a, "b": b}, test="mcnemar")
    assert comparison["a"]["mean"].ci == pytest.approx(stats.binomtest(14, 20).proportion_ci(method="wilson"))
    assert comparison.comparisons[0].p_value == pytest.approx(stats.binomtest(1, 7).pvalue)


def test_the_direction_can_be_turned():
    slow, fast = np.arange(30) + 5.0, np.arange(30) + np.arange(30) % 3
    for better, verdict in (("higher", "worse"), ("lower", "better")):
        comparison = jaeda.compare("scores", None, {"slow": slow, "fast": fast}, better=better)
        assert (comparison["fast"]["mean"].better, comparison.comparisons[0].verdict) == (better, verdict)


def log(path, *rows):
    fields = ("doc_id", "doc_hash", "filter", "exact_match")
    shared = {"doc": {"level": 1}, "target": "4", "filtered_resps": ["4"], "metrics": ["exact_match"]}
    path.write_text("".join(json.dumps(shared | dict(zip(fields, row, strict=True))) + "\n" for row in rows))
    return path


def test_a_log_of_lm_evaluation_harness(tmp_path):
    rows = [
        (0, "h0", "strict", 0.0),
        (1, "h1", "strict", 1.0),
        (0, "h0", "loose", 1.0),
        (1, "h1", "loose", 1.0),
    ]
    document = run_json("scores", log(tmp_path / "one.jsonl", *rows[:2]), "--by", "doc.level")
    assert (document["systems"][0]["metrics"]["mean"]["value"], document["warnings"]) == (0.5, [])
    both = log(tmp_path / "both.jsonl", *rows)
    with pytest.warns(JaedaWarning, match="mix the filters 'loose', 'strict'.*--filter"):
        scores.mean(both)
    assert values("scores", both, "--filter", "strict") == {"mean": 0.5}
    systems = run_json("scores", both, "--system", "filter")["systems"]
    assert [system["metrics"]["mean"]["value"] for system in systems] == [0.5, 1]
    assert "scores" in run("classification", both).err


@pytest.mark.parametrize("form", [pd.Series, pl.Series, lambda cells: np.array(cells, object)])
def test_a_column_may_hold_unlike_numbers_of_samples(form):
    assert scores.mean(form([[1, 0], [1]])) == 0.75


@pytest.mark.parametrize("key", ["task_id", "sample_id", "filename"])
@pytest.mark.parametrize("as_series", [False, True])
def test_systems_pair_by_their_only_key(key, as_series):
    table = pd.DataFrame({key: list("abcd"), "correct": [1, 0, 1, 0]})
    table = table.set_index(key)["correct"] if as_series else table
    comparison = jaeda.compare("scores", None, {"old": table, "new": table[::-1]})
    assert comparison.comparisons[0].ties == 4


@pytest.mark.parametrize(
    "keys", [{"question": list("abcd")}, {"passage_id": [1, 1, 2, 2], "sample_id": list("abcd")}], ids=str
)
@pytest.mark.filterwarnings("ignore:.*'passage_id' repeats")
def test_systems_pair_by_a_question_or_by_the_one_key_without_repeats(keys):
    table = pd.DataFrame({**keys, "correct": [1, 0, 1, 0]})
    assert jaeda.compare("scores", None, {"old": table, "new": table[::-1]}).comparisons[0].ties == 4


def test_several_unique_keys_name_an_item_together():
    table = pd.DataFrame({"sample_id": [1, 2, 3, 4], "prompt_id": list("abcd"), "correct": [1, 0, 1, 0]})
    assert jaeda.compare("scores", None, {"old": table, "new": table[::-1]}).comparisons[0].ties == 4
    systems = {"old": table, "new": table[::-1].assign(sample_id=[1, 2, 3, 4])}
    with pytest.raises(jaeda.InputError, match="give --id"):
        jaeda.compare("scores", None, systems)
    assert jaeda.compare("scores", None, systems, id_column="prompt_id").comparisons[0].ties == 4


def test_a_key_that_may_name_clusters_is_no_id():
    evaluator = jaeda.Evaluator("scores")
    with pytest.warns(JaedaWarning, match="give --id passage_id"):
        for _ in range(2):
            evaluator.update(None, pd.DataFrame({"passage_id": [1, 2], "correct": [1, 0]}))
    assert evaluator.compute().units == 4
    table = pd.DataFrame({"sample_id": [1, 2], "prompt": ["a", "a"], "correct": [1, 0]})
    with pytest.warns(JaedaWarning, match="'prompt' repeats"):
        assert jaeda.evaluate("scores", None, table).units == 2


def test_the_logs_of_two_tasks_number_their_items_alike(tmp_path):
    parts = [[(0, "h0", "none", 0.0), (1, "h1", "none", 0.0)], [(0, "other", "none", 1.0)]]
    joined = log(tmp_path / "joined.jsonl", *parts[0], *parts[1])
    assert "--id doc_hash" in run("scores", joined).err
    assert values("scores", joined, "--id", "doc_hash") == {"mean": 1 / 3}
    for number, rows in enumerate(parts):
        log(tmp_path / f"part{number}.jsonl", *rows)
    assert run("scores", tmp_path / "part*.jsonl").code == 2
    assert values("scores", tmp_path / "part*.jsonl", "--id", "doc_hash") == {"mean": 1 / 3}


@pytest.mark.parametrize(
    ("sides", "keywords", "message"),
    [
        (([1], [1]), {}, "no truth"),
        ((None, [[1], []]), {}, "no score at index 1"),
        ((None, np.array(3.0)), {}, "single value"),
        ((None, ["right"]), {}, "not a number"),
        ((None, [1]), {"value_column": "x"}, "not a table"),
        ((None, [{"a": 1, "b": 2}]), {}, "--value.*'a', 'b'"),
        ((None, [{"task_id": 1, "example_id": 2, "score": 1}]), {}, "--id"),
    ],
)
def test_refusals(sides, keywords, message):
    with pytest.raises(InputError, match=message):
        jaeda.evaluate("scores", *sides, **keywords)
