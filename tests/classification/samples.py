"""Random data sets for the comparisons with scikit-learn."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

ANY_COUNT = st.integers(2, 5)
NAMINGS = (
    [0, 1, 2, 3, 4],
    [1, 2, 3, 4, 5],
    [-7, -1, 1, 300, 10**12],
    ["강아지", "고양이", "말", "토끼", "햄스터"],
)


@dataclass
class Sample:
    classes: list
    truth: np.ndarray
    pred: np.ndarray
    scores: np.ndarray
    """A probability for each class, with ties."""

    weights: np.ndarray | None


def _weights(rng, size):
    if rng.random() < 0.5:
        return None
    weights = rng.choice([0, 0.3, 1, 2.5], size)
    weights[:5] = rng.random(min(size, 5)) + 0.1
    return weights


@st.composite
def single_label(draw, classes=ANY_COUNT, complete=True):
    """If `complete`, every class is in the truth with some weight."""
    rng, count = np.random.default_rng(draw(st.integers(0, 2**32 - 1))), draw(classes)
    names = np.array(draw(st.sampled_from(NAMINGS))[:count])
    size = int(rng.integers(5, 60) if complete else rng.integers(1, 12))
    truth = rng.integers(0, count, size)
    if complete:
        truth[:count] = rng.permutation(count)
    odds = rng.integers(0, rng.choice([3, 1000]), (size, count)) + np.eye(count)[truth]
    pred = np.where(rng.random(size) < 0.5, truth, rng.integers(0, count, size))
    return Sample(
        names.tolist(), names[truth], names[pred], odds / odds.sum(1, keepdims=True), _weights(rng, size)
    )


@st.composite
def multilabel(draw, complete=False):
    """If `complete`, every row and every column has both values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    size, count = int(rng.integers(5, 30)), int(rng.integers(2, 6))
    truth = (rng.random((size, count)) < rng.choice([0.1, 0.5, 0.9])).astype(int)
    if complete:
        truth[np.arange(size), np.arange(size) % count] = 1
        truth[np.arange(size), (np.arange(size) + 1) % count] = 0
    scores = np.round(0.3 * truth + 0.7 * rng.random((size, count)), rng.choice([1, 6]))
    return Sample(list(range(count)), truth, (scores >= 0.5).astype(int), scores, _weights(rng, size))


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=1e-10, atol=1e-12)
