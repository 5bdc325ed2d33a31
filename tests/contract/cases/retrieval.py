import random

from tests.contract.case import Case

SIZE = 30
RANKING_SPECS = [
    "precision@5",
    "precision",
    "recall@5(min_grade=2)",
    "f1",
    "fall_out@5(collection_size=100)",
    "mrr@10",
    "ndcg@5",
    "ndcg(gain=exponential,missing=skip)",
    "map",
    "map@3(denominator=k,missing=skip)",
    "hit_rate@3",
    "r_precision",
    "bpref",
]
# The others warn of each batch's unanswered queries, and a state keeps its first warnings.
UNWARNED = [spec for spec in RANKING_SPECS if "skip" in spec]


def judged(unit):
    chance = random.Random(unit)
    return {item: chance.randint(0, 3) for item in chance.sample(range(20), chance.randint(1, 8))}


def scored(unit, system):
    """Every seventh unit has no results, and scores often tie."""
    chance = random.Random(f"{unit} {system}")
    length = 0 if unit % 7 == 3 else chance.randint(1, 12)
    return {item: chance.randint(0, 8) / 4 for item in chance.sample(range(20), length)}


def dicts(units, names, system):
    def named(items):
        return {f"문서{item}": number for item, number in items.items()}

    pairs = list(zip(names, units, strict=True))
    return {
        "truth": {f"q{name}": named(judged(unit)) for name, unit in pairs},
        "pred": {f"q{name}": named(scored(unit, system)) for name, unit in pairs if scored(unit, system)},
    }


def ordered(units, names, system):
    data = dicts(units, names, system)
    return data | {"pred": {query: sorted(each, key=each.get) for query, each in data["pred"].items()}}


def grouped(units, names, system):
    rows = [
        (name, judged(unit).get(item, 0), scored(unit, system).get(item, 0))
        for name, unit in zip(names, units, strict=True)
        for item in range(12)
    ]
    return {key: [row[at] for row in rows] for at, key in enumerate(["groups", "truth", "pred"])}


FURTHER_SPECS = [
    "judged@5",
    "judged(variant=trec_eval,missing=skip)",
    "err@5",
    "rbp",
    "rbp(p=0.9,variant=trec_eval)",
    "infap",
    "gm_map",
    "gm_map(missing=skip)",
]

CASES = [
    Case(
        "retrieval",
        "retrieval",
        RANKING_SPECS,
        SIZE,
        dicts,
        has_ids=True,
        constant_memory=UNWARNED,
        broken={
            "null": ({"truth": {"q": {"a": None}}, "pred": {"q": {"a": 1}}}, "null.*'a' of the query 'q'"),
            "nan": (
                {"truth": {"q": {"a": 1}}, "pred": {"q": {"b": float("nan")}}},
                "NaN.*'b' of the query 'q'",
            ),
            "twice": (
                {"truth": {"q": ["a"]}, "pred": {"q": ["b", "b"]}},
                "'b' of the query 'q' is listed twice",
            ),
        },
    ),
    Case("retrieval-further", "retrieval", FURTHER_SPECS, SIZE, ordered, True, ["gm_map(missing=skip)"]),
    Case("retrieval-groups", "retrieval", ["ndcg@5", "map"], SIZE, grouped, True, ["ndcg@5", "map"]),
]
