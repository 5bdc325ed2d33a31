import random
from pathlib import Path

import pytest
import pytrec_eval

from tests import commands

EXAMPLES = [Path(__file__).parents[2] / "examples" / "retrieval" / name for name in ("qrels.txt", "bm25.run")]


def printed(*words):
    outcome = commands.run("trec_eval", *words)
    assert outcome.code == 0, outcome.err
    return {
        (name.strip(), query): text
        for name, query, text in (line.split("\t") for line in outcome.out.splitlines())
    }


@pytest.mark.parametrize(
    ("expected", "flags", "files"),
    [
        ("out.test.aq", [], ("qrels.test.with-comments", "results.test")),
        ("out.test.aqc", ["-c"], ("qrels.test", "results.trunc")),
        ("out.test.aql", ["-l2", "-mrelstring.20"], ("qrels.rel_level", "results.test")),
    ],
)
def test_trec_evals_own_expected_output(expected, flags, files, shared_data):
    folder = shared_data / "trec_eval"
    outcome = commands.run("trec_eval", "-q", "-m", "all_trec", *flags, *(folder / name for name in files))
    assert outcome.out.splitlines() == (folder / expected).read_text().splitlines()


@pytest.mark.parametrize(
    ("level", "depth", "judged_only"), [(1, 99, False), (2, 7, False), (1, 12, True), (3, 99, True)]
)
def test_every_measure_that_pytrec_eval_has(level, depth, judged_only, tmp_path):
    chance = random.Random(level)
    qrels = {
        str(q): {f"d{d}": chance.randint(-1, 3) for d in chance.sample(range(30), chance.randint(1, 25))}
        | {"z": 0}
        for q in range(40)
    }
    run = {
        q: {f"d{d}": chance.randint(0, 40) / 4 for d in chance.sample(range(30), chance.randint(1, 29))}
        | {"z": 5.0}
        for q in qrels
    }
    (tmp_path / "qrels").write_text("".join(f"{q} 0 {d} {g}\n" for q in qrels for d, g in qrels[q].items()))
    (tmp_path / "run").write_text("".join(f"{q} Q0 {d} 0 {s} tag\n" for q in run for d, s in run[q].items()))
    flags = ["-q", "-mall_trec", f"-l{level}", "-M", depth, *["-J"] * judged_only]
    ours = printed(*flags, tmp_path / "qrels", tmp_path / "run")
    cut = {q: dict(sorted(run[q].items(), key=lambda pair: pair[::-1], reverse=True)[:depth]) for q in run}
    # pytrec_eval holds trec_eval 9, which rounds the levels of recall in another way.
    names = pytrec_eval.supported_measures - {
        "iprec_at_recall",
        "11pt_avg",
        "gm_map",
        "gm_bpref",
        "runid",
        "relstring",
        "num_q",
    }
    theirs = pytrec_eval.RelevanceEvaluator(qrels, names, level, judged_only).evaluate(cut)
    expected = {(name, query): value for query in theirs for name, value in theirs[query].items()}
    assert {key: float(ours[key]) for key in expected} == pytest.approx(expected, abs=5.01e-5)


def test_the_default_measures_and_parameters():
    summary = printed(*EXAMPLES)
    assert [name for name, _ in summary][:7] == [
        "runid",
        "num_q",
        "num_ret",
        "num_rel",
        "num_rel_ret",
        "map",
        "gm_map",
    ]
    assert (len(summary), summary["runid", "all"]) == (30, "bm25")
    chosen = ["P.20,3", "map", "P.7", "set_F.0.25", "ndcg.1=1,2=3,3=7", "rbp.p=0.8", "iprec_at_recall..25"]
    summary = printed(*EXAMPLES, *(word for measure in chosen for word in ("-m", measure)))
    names = [
        "map",
        "iprec_at_recall_0.25",
        "P_3",
        "P_7",
        "P_20",
        "ndcg_1=1,2=3,3=7",
        "set_F_0.25",
        "rbp_p=0.8",
    ]
    assert [name for name, _ in summary] == names
    (exponential,) = commands.values("retrieval", *EXAMPLES, "-m", "ndcg(gain=exponential)").values()
    assert summary["ndcg_1=1,2=3,3=7", "all"] == f"{exponential:.4f}"


def test_an_unanswered_query_counts_only_with_c(tmp_path):
    (qrels := tmp_path / "qrels").write_text("10 0 a 1\n9 0 a 1\n11 0 a 1\n")
    (run := tmp_path / "run").write_text("9 Q0 a 1 1 t\n10 Q0 a 1 1 t\n")
    outcome = commands.run("trec_eval", "-qn", "-m", "map", qrels, run)
    assert outcome.out.split() == ["map", "10", "1.0000", "map", "9", "1.0000"]
    assert "left out (-c scores them 0): '11'" in outcome.err
    assert printed("-c", "-m", "map", qrels, run) == {("map", "all"): "0.6667"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-m", "prefs_simp"], "no measure 'prefs_simp'"),
        (["-m", "P_10"], "Write P.10"),
        (["-m", "map.5"], "map takes no parameters"),
        (["-m", "P.0"], "depths from 1"),
        (["-m", "ndcg.1=-1"], "gains from 0"),
        (["-m", "rbp.1=2"], "p from 0"),
        (["-m", "utility.1,2"], "like .1,-1,0,0"),
        (["-m", "relstring.1e300"], "like .10"),
        (["-N", "9" * 20], "-N"),
        (["-R", "prefs"], "does not support -R"),
        (["-Z", "means"], "does not support -Z"),
        (["-M", "0"], "-M at least 1"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(words, message):
    outcome = commands.run("trec_eval", *words, *EXAMPLES)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
