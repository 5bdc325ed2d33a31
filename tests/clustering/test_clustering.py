from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import jaeda
from jaeda import InputError, clustering
from tests.commands import values

EXAMPLE = Path(__file__).parents[2] / "examples" / "classification" / "sentiment.csv"
NAMINGS = [
    lambda codes: codes,
    lambda codes: codes - 1,
    lambda codes: codes * 10**12,
    lambda codes: codes.astype(str),
]
REFERENCES = {
    name: getattr(
        metrics, {"nmi": "normalized_mutual_info", "ami": "adjusted_mutual_info"}.get(name, name) + "_score"
    )
    for name in clustering.__all__
}


def assert_agrees(truth, pred):
    result = jaeda.evaluate("clustering", truth, pred, list(REFERENCES))
    wanted = {name: reference(truth, pred) for name, reference in REFERENCES.items()}
    assert {name: score.value for name, score in result.items()} == pytest.approx(wanted, abs=1e-10)


@st.composite
def partitions(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    size = draw(st.sampled_from([12, 60, 2000]))
    truth, noise = (random.integers(0, draw(st.sampled_from([2, 5, size // 10 + 2])), size) for _ in range(2))
    pred = np.where(random.random(size) < random.random(), truth // 2, noise)
    return draw(st.sampled_from(NAMINGS))(truth), draw(st.sampled_from(NAMINGS))(pred)


@given(partitions())
def test_agrees_with_scikit_learn(sides):
    assert_agrees(*sides)


@given(partitions(), st.sampled_from(["min", "geometric", "max"]), st.sampled_from([0.5, 3]))
def test_options(sides, method, beta):
    for name, options in (
        ("nmi", {"average_method": method}),
        ("ami", {"average_method": method}),
        ("v_measure", {"beta": beta}),
    ):
        assert getattr(clustering, name)(*sides, **options) == pytest.approx(
            REFERENCES[name](*sides, **options), abs=1e-10
        )


EXTREMES = [[0, 0, 0, 0], [0, 1, 2, 3], [True, True, False, False], [0, 1, 0, 1]]


@pytest.mark.parametrize("truth", EXTREMES)
@pytest.mark.parametrize("pred", EXTREMES)
def test_extreme_partitions(truth, pred):
    assert_agrees(truth, pred)
    assert_agrees(truth[:1], pred[:1])


def test_the_table_of_clusters():
    table = jaeda.evaluate("clustering", list("aabbb"), [7, 7, 7, -1, -1]).details["clusters"]
    assert table.to_frame().rows() == [(-1, 2, "b", 1.0), (7, 3, "a", 2 / 3)]


def test_scores_are_not_clusters():
    with pytest.raises(InputError, match=r"prediction has 0\.5 at index 1"):
        clustering.rand([0, 1], [1.0, 0.5])


def test_a_table():
    truth, pred = np.loadtxt(EXAMPLE, str, delimiter=",", skiprows=1, usecols=(3, 4), encoding="utf-8").T
    found = values("clustering", EXAMPLE, "--truth", "label", "--pred", "baseline", "-m", "ari")
    assert found == {"ari": pytest.approx(metrics.adjusted_rand_score(truth, pred))}
