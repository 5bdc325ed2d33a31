import math
import sys
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaeda import InputError, JaedaWarning
from jaeda.recommendation import trust
from tests.experiments.models import frame_of, random_ratings, with_text_ids

pytestmark = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")
MODULE = sys.modules[trust.__module__]


def by_definition(rated, tolerance, predictor, min_ratings):
    """(predictions, correct) for each user and item, pair by pair and in exact fractions."""
    profiles = {user: {i: Fraction(r) for (u, i), r in rated.items() if u == user} for user, _ in rated}
    means = {user: sum(profile.values()) / len(profile) for user, profile in profiles.items()}
    counts = {}
    for producer, item in sorted(rated):
        errors, ours = [], profiles[producer]
        for consumer, theirs in profiles.items():
            if consumer == producer or item not in theirs or min(len(ours), len(theirs)) < min_ratings:
                continue
            both = ours.keys() & theirs.keys()
            similarity = sum((ours[i] - means[producer]) * (theirs[i] - means[consumer]) for i in both)
            if weight := 1 if predictor == "offset" else similarity:
                prediction = means[consumer] + (ours[item] - means[producer]) * weight / abs(weight)
                errors.append(abs(prediction - theirs[item]))
        counts[producer, item] = len(errors), sum(error < tolerance for error in errors)
    return counts


@pytest.mark.parametrize("predictor", ["offset", "resnick"])
@given(
    rated=st.dictionaries(st.tuples(st.integers(0, 6), st.integers(0, 5)), st.integers(1, 5), min_size=12),
    tolerance=st.sampled_from([Fraction(1, 3), Fraction(1, 2), 1, Fraction(9, 5), 2]),
    min_ratings=st.integers(1, 3),
)
def test_trust_equals_its_definition(predictor, rated, tolerance, min_ratings):
    rated = {**rated, (0, 0): 1, (1, 0): 5}
    ratings = frame_of([(*pair, rating) for pair, rating in rated.items()])
    outcome = trust(ratings, tolerance=float(tolerance), predictor=predictor, min_ratings=min_ratings)
    counts = by_definition(rated, tolerance, predictor, min_ratings)
    assert outcome.item.drop("trust").rows() == [(*pair, *count) for pair, count in counts.items()]
    assert outcome.profile["user_id"].to_list() == sorted({user for user, _ in rated})
    for user, share in outcome.profile.select("user_id", "trust").rows():
        made, correct = np.sum([count for (u, _), count in counts.items() if u == user], axis=0)
        assert share == correct / made if made else math.isnan(share)


def test_a_contrarian_is_trusted_only_once_the_correlation_turns_them_round():
    stars = {"가": (5, 1), "나": (4, 2), "다": (5, 2), "라": (1, 5)}
    ratings = frame_of([(user, item, pair[item]) for user, pair in stars.items() for item in (0, 1)])
    outcome = trust(ratings)
    # Deviations are ±2, ±1, ±1.5 and ∓2. An error of exactly one star is not below the tolerance.
    assert outcome.settings["tolerance"] == 1
    assert outcome.profile["trust"].to_list() == [1 / 3, 1 / 3, 2 / 3, 0]
    assert outcome.mean_profile_trust == outcome.mean_item_trust == pytest.approx(1 / 3)
    assert trust(ratings, predictor="resnick").profile["trust"].to_list() == [2 / 3, 1 / 3, 1, 2 / 3]
    assert trust(ratings, rating_scale=(0, 10)).settings["tolerance"] == 2.5


def test_blocks_and_text_ids_change_nothing(monkeypatch):
    ratings = random_ratings(users=30)
    whole = trust(ratings, predictor="resnick")
    monkeypatch.setattr(MODULE, "_PAIRS_A_BLOCK", 100)
    assert trust(ratings, predictor="resnick") == whole
    assert trust(with_text_ids(ratings)).item["correct"].equals(trust(ratings).item["correct"])


def test_users_who_say_little_are_pointed_out():
    ratings = frame_of([(1, 1, 5), (2, 1, 1), (3, 2, 3)])
    with pytest.warns(JaedaWarning) as caught:
        outcome = trust(ratings)
    assert [str(warning.message) for warning in caught] == list(outcome.warnings)
    assert {warning.filename for warning in caught} == {__file__}
    assert "1 of 3 users is NaN" in outcome.warnings[0] and "min_ratings=2" in outcome.warnings[1]
    nobody = trust(ratings, min_ratings=2)
    assert math.isnan(nobody.mean_profile_trust) and not nobody.figures()
    assert "offline proxy" in str(nobody)


def test_a_blockbuster_is_quick_by_offset_and_refused_by_resnick():
    users = np.arange(200_000)
    ratings = pl.DataFrame({"user_id": users, "item_id": 0, "rating": users % 5})
    assert trust(ratings).profile["predictions"].unique().to_list() == [199_999]
    with pytest.raises(InputError, match="40,000,000,000 pairs"):
        trust(ratings, predictor="resnick")


def test_ratings_that_never_differ_are_refused():
    with pytest.raises(InputError, match="Every rating is 1"):
        trust(random_ratings().with_columns(rating=1))


def test_movietweetings(shared_data):
    path = shared_data / "movietweetings" / "train.csv.gz"
    outcome, ratings = trust(path), pl.read_csv(path)
    assert (len(outcome.profile), len(outcome.item)) == (ratings["user_id"].n_unique(), len(ratings))
    # Multiplied through by both users' counts, the test of an error is exact in integers.
    sums = ratings.with_columns(
        n=pl.len().over("user_id").cast(pl.Int64), total=pl.sum("rating").over("user_id")
    )
    sums = sums.select("user_id", "item_id", "n", d=pl.col("rating") * pl.col("n") - pl.col("total"))
    pairs = sums.filter(pl.col("user_id") % 100 == 0).join(sums, on="item_id", suffix="2")
    n, n2, d, d2 = map(pl.col, ["n", "n2", "d", "d2"])
    correct = 4 * (d * n2 - d2 * n).abs() < (ratings["rating"].max() - ratings["rating"].min()) * n * n2
    others = pairs.filter(pl.col("user_id") != pl.col("user_id2"))
    expected = others.group_by("user_id").agg(predictions=pl.len(), correct=correct.sum()).sort("user_id")
    found = outcome.profile.filter(pl.col("user_id") % 100 == 0, pl.col("predictions") > 0)
    assert len(expected) > 100
    assert found.select(expected.columns).rows() == expected.rows()
