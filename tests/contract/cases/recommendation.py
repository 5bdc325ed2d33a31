import numpy as np

from tests.contract.case import Case
from tests.contract.cases.retrieval import RANKING_SPECS, SIZE, UNWARNED, judged, scored

BEYOND = [
    "coverage@3",
    "user_coverage@5",
    "gini@3",
    "gini(corrected=true)",
    "entropy",
    "novelty@5",
    "serendipity@5",
    "serendipity(variant=rectools)",
    "diversity@5",
    "diversity(distance=jaccard)",
    "diversity(distance=hamming)",
]
PERSONAL = ["novelty@5(variant=unseen)", "familiarity@5", "familiarity(min_rating=2)", "serendipity@5"]


def table(units, names, entries, column):
    rows = [(n, *pair) for n, unit in zip(names, units, strict=True) for pair in entries(unit).items()]
    return {name: np.array([row[i] for row in rows]) for i, name in enumerate(["user_id", "item_id", column])}


def background():
    """Its users are none of the units, whose names change from test to test."""
    features = np.random.default_rng(0).integers(0, 3, (3, 25))
    return {
        "history": table(range(100, 140), range(1000, 1040), judged, "rating"),
        "items": {"item_id": np.arange(25), **dict(zip("abc", features, strict=True))},
    }


def tables(units, names, system):
    return {
        "truth": table(units, names, judged, "rating"),
        "pred": table(units, names, lambda unit: scored(unit, system), "score"),
        "grade": "rating",
        **background(),
    }


def personal(units, names, system):
    def lists(entries):
        return {f"회원{name}": entries(unit) for name, unit in zip(names, units, strict=True)}

    return {
        "truth": lists(lambda unit: set(judged(unit))),
        "pred": lists(lambda unit: scored(unit, system)),
        "history": lists(lambda unit: judged(unit + 100)),
        "baseline": lists(lambda unit: list(judged(unit + 200))),
    }


def arrays(units, names, system):
    rows = [(list(scored(unit, system)) + [-1] * 6)[:6] for unit in units]
    truth, baseline = ([list(judged(unit + shift)) for unit in units] for shift in (0, 200))
    return {"truth": truth, "pred": np.array(rows).reshape(-1, 6), "baseline": baseline, **background()}


def matrix(units, names, system):
    scores = [[scored(unit, system).get(item, -1) for item in range(25)] for unit in units]
    return {
        "truth": [list(judged(unit)) for unit in units],
        "pred": None,
        "scores": np.array(scores, float).reshape(-1, 25),
        "history": [list(judged(unit + 100)) for unit in units],
        "exclude_seen": True,
    }


def broken(**columns):
    data = tables([0], [0], 0)
    return data | {"pred": {"user_id": [0, 0], "item_id": [1, 2], "score": [2.0, 1.0]} | columns}


CASES = [
    Case(
        "recommendation-tables",
        "recommendation",
        [*RANKING_SPECS, "fall_out", *BEYOND],
        SIZE,
        tables,
        has_ids=True,
        constant_memory=[*UNWARNED, *BEYOND],
        broken={
            "null": (broken(item_id=[1, None]), "index 1: 'item_id' has no value"),
            "nan": (broken(score=[1.0, np.nan]), "index 1: 'score' has NaN"),
            "twice": (broken(item_id=[1, 1]), r"item 1 of the user 0 \(index 1\) is listed twice"),
            "stranger": (
                broken(item_id=[1, 99]),
                r"item 99 of the user 0 \(index 1\) is not in the catalogue",
            ),
        },
    ),
    Case("recommendation-personal", "recommendation", PERSONAL, SIZE, personal, True, PERSONAL),
    Case("recommendation-arrays", "recommendation", ["ndcg@5", "mrr(missing=skip)", *BEYOND], SIZE, arrays),
    Case("recommendation-matrix", "recommendation", ["ndcg@5", "map", "entropy@3"], SIZE, matrix),
]
