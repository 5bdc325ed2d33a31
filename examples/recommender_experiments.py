"""Trust, robustness, stability and scalability of two real recommenders, on synthetic ratings.

pip install implicit scikit-surprise
python examples/recommender_experiments.py [FOLDER FOR HTML REPORTS]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from jaeda.recommendation import robustness, scalability, stability, trust


def synthetic_ratings(users=600, items=400, each=40, seed=0):
    """One to five stars from four hidden tastes. Users mostly rate what is popular and what they like."""
    random = np.random.default_rng(seed)
    liking = random.normal(size=(users, 4)) @ random.normal(size=(items, 4)).T / 2
    appeal = liking - np.log(np.arange(items) + 10) + random.gumbel(size=liking.shape)
    user, item = np.repeat(np.arange(users), each), np.argsort(-appeal)[:, :each].ravel()
    stars = 2.8 + random.normal(0, 0.4, items)[item] + 0.7 * liking[user, item]
    stars += random.normal(0, 0.5, len(stars))
    return pl.DataFrame({"user_id": user, "item_id": item, "rating": stars.round().clip(1, 5)})


class ALS:
    """implicit's ALS, with ratings as confidence. Its scores are not ratings, so it only recommends."""

    def __init__(self, ratings, seed):
        self.users, rows = np.unique(ratings["user_id"].to_numpy(), return_inverse=True)
        self.items, columns = np.unique(ratings["item_id"].to_numpy(), return_inverse=True)
        self.matrix = csr_matrix((ratings["rating"].to_numpy(), (rows, columns)), dtype=np.float32)
        with threadpool_limits(1, "blas"):
            self.als = AlternatingLeastSquares(factors=16, iterations=10, random_state=seed, num_threads=1)
            self.als.fit(self.matrix, show_progress=False)

    def recommend(self, users, k):
        rows = np.searchsorted(self.users, users)
        columns, _ = self.als.recommend(rows, self.matrix[rows], N=k)
        return self.items[columns]


class SVD:
    """scikit-surprise's SVD. It predicts ratings, and recommends the unrated items that it predicts best."""

    def __init__(self, ratings, seed):
        dataset = surprise.Dataset(surprise.Reader(rating_scale=(1, 5)))
        self.known = dataset.construct_trainset([(*row, None) for row in ratings.iter_rows()])
        self.svd = surprise.SVD(n_factors=16, lr_all=0.01, random_state=seed).fit(self.known)
        self.items = np.array([self.known.to_raw_iid(inner) for inner in self.known.all_items()])

    def predict(self, users, items):
        pairs = zip(users.tolist(), items.tolist(), strict=True)
        return [self.svd.predict(user, item).est for user, item in pairs]

    def recommend(self, users, k):
        lists = {}
        for user in users.tolist():
            inner = self.known.to_inner_uid(user)
            scores = self.svd.bi + self.svd.qi @ self.svd.pu[inner]
            scores[[item for item, _ in self.known.ur[inner]]] = -np.inf
            lists[user] = self.items[np.argsort(-scores)[:k]]
        return lists


ratings = synthetic_ratings()
outcomes = {"trust": trust(ratings)}
for fit in (ALS, SVD):  # A class whose constructor takes (ratings, seed) serves as fit.
    name = fit.__name__.lower()
    outcomes[f"{name}-robustness"] = robustness(fit, ratings, size=[0.01, 0.03, 0.1], targets=[42, 150, 300])
    outcomes[f"{name}-stability"] = stability(fit, ratings)
    outcomes[f"{name}-scalability"] = scalability(fit, ratings, sizes=[0.25, 0.5, 1])

for name, outcome in outcomes.items():
    print(f"\n## {name}\n\n{outcome}")
    for folder in map(Path, sys.argv[1:2]):
        folder.mkdir(parents=True, exist_ok=True)
        outcome.to_html(folder / f"{name}.html")
