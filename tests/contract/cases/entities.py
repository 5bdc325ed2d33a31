import random

from tests.contract.case import Case

TAGS = ["O", "O", "O", "B-PER", "I-PER", "B-장소", "I-장소"]


def make(units, names, system):
    truth, pred = [], []
    for unit in units:
        chance = random.Random(unit)
        truth.append(chance.choices(TAGS, k=unit % 8) + ["B-RARE"] * (unit == 7))
        chance.seed(1000 * system + unit + 500)
        pred.append([tag if chance.random() < 0.8 else chance.choice(TAGS) for tag in truth[-1]])
    return {"truth": truth, "pred": pred}


SPECS = [
    "precision",
    "recall(average=weighted)",
    "f1",
    "f1(average=macro)",
    "f1(average=none)",
    "f1(scheme=IOB2)",
    "accuracy",
]

CASES = [
    Case(
        "entities",
        "entities",
        SPECS,
        40,
        make,
        constant_memory=SPECS,
        broken={
            "null": (
                {"truth": [["O"], ["O", "O"]], "pred": [["O"], ["O", None]]},
                "null at index 1, position 1",
            ),
            "nan": (
                {"truth": [["O"], [float("nan")]], "pred": [["O"], ["O"]]},
                "NaN.* at index 1, position 0",
            ),
            "tag": ({"truth": [["O", "O"]], "pred": [["O", "PER"]]}, "index 0, position 1: 'PER'"),
        },
    )
]
