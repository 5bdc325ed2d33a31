"""Ratings, and recommenders so simple that every experiment's answer follows from a formula."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import polars as pl

COLUMNS = ["user_id", "item_id", "rating"]


def frame_of(rows):
    return pl.DataFrame(rows, COLUMNS, orient="row")


def random_ratings(users=50, items=30, each=8, seed=0):
    """Ids are not row numbers, and the rows are in no order."""
    random = np.random.default_rng(seed)
    rows = [
        (10 + 3 * user, 100 + int(item), int(random.integers(1, 6)))
        for user in range(users)
        for item in random.choice(items, each, replace=False)
    ]
    return frame_of([rows[index] for index in random.permutation(len(rows))])


def with_text_ids(ratings):
    return ratings.with_columns(
        user_id=pl.format("사용자{}", "user_id"), item_id=pl.format("영화{}", "item_id")
    )


class ItemMean:
    """Predicts an item's mean rating, and recommends the most rated items to everyone."""

    def __init__(self, ratings, seed):
        self.means = dict(ratings.group_by("item_id").agg(pl.col("rating").mean()).iter_rows())
        counts = Counter(ratings["item_id"])
        self.ranked = sorted(counts, key=lambda item: (-counts[item], item))

    def predict(self, users, items):
        return [self.means[item] for item in items]

    def recommend(self, users, k):
        return [self.ranked[:k] for _ in users]


def only(method, fit=ItemMean):
    return lambda ratings, seed: SimpleNamespace(**{method: getattr(fit(ratings, seed), method)})


class Spy:
    """A fit that keeps what it and its models were given."""

    def __init__(self, fit=ItemMean):
        self.fit, self.frames, self.seeds, self.asked = fit, [], [], []

    def __call__(self, ratings, seed):
        self.frames.append(ratings.clone())
        self.seeds.append(seed)
        model = self.fit(ratings, seed)

        def predict(users, items):
            self.asked.append(("predict", users.tolist(), items.tolist()))
            return model.predict(users, items)

        def recommend(users, k):
            self.asked.append(("recommend", users.tolist(), k))
            return model.recommend(users, k)

        return SimpleNamespace(predict=predict, recommend=recommend)
