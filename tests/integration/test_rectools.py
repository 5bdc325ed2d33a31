"""RecTools as the oracle. JAEDA_RECTOOLS_PYTHON names the interpreter of its environment."""

import numpy as np
import pandas as pd
import pytest

import jaeda
from benchmarks.rectools_peer import run_rectools

NAMES = ["precision", "recall", "f1", "mrr", "hit_rate", "map", "ndcg", "coverage", "novelty"]
SPECS = [
    spec
    for k in (1, 4, 20)
    for spec in (
        *(f"{name}@{k}" for name in NAMES),
        f"serendipity@{k}(variant=rectools)",
        f"diversity@{k}(distance=hamming)",
    )
]


@pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")
@pytest.mark.parametrize("named", [int, "영화{}".format], ids=["integers", "text"])
def test_short_lists_cold_items_and_users_on_one_side_only(named):
    random = np.random.default_rng(0)

    def table(users, items, repeats=False):
        lists = {user: random.choice(items, random.integers(1, 12), replace=repeats) for user in users}
        rows = [(user, named(item), rank) for user in lists for rank, item in enumerate(lists[user], 1)]
        return pd.DataFrame(rows, columns=["user_id", "item_id", "rank"])

    tables = {
        "truth": table(range(200), 50).drop(columns="rank"),
        "lists": table(range(30, 230), 50).sample(frac=1, random_state=0),
        "history": table(range(100, 300), 40, repeats=True).drop(columns="rank"),
        "items": pd.DataFrame(random.integers(0, 3, (60, 4)), columns=list("abcd")),
    }
    tables["items"]["item_id"] = list(map(named, range(60)))
    expected, _ = run_rectools(tables, SPECS)
    truth, lists = tables.pop("truth"), tables.pop("lists")
    result = jaeda.evaluate("recommendation", truth, lists, SPECS, **tables)
    assert {spec: score.value for spec, score in result.items()} == pytest.approx(expected, abs=1e-12)
