from tests.contract.case import Case
from tests.panoptic.scenes import STUFF, THINGS, as_instances, scene

KINDS = {"things": THINGS, "stuff": STUFF}
SPECS = ["pq", "sq", "rq(kind=things)", "pq_things", "pq_stuff", "pq(average=none)"]


def by_id(units, names, system):
    pairs = {name: scene(unit, system) for unit, name in zip(units, names, strict=True)}
    truth, pred = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    return {"truth": truth, "pred": pred, **KINDS}


def instances(units, names, system):
    truth, pred = ([as_instances(scene(unit, system)[side]) for unit in units] for side in (0, 1))
    return {"truth": truth, "pred": pred, **KINDS}


def with_pixel(value):
    data = instances(range(3), range(3), 0)
    data["pred"][2] = data["pred"][2].tolist()
    data["pred"][2][1][4][0] = value
    return data


CASES = [
    Case("panoptic", "panoptic", SPECS, 20, by_id, has_ids=True, constant_memory=SPECS),
    Case(
        "panoptic-instances",
        "panoptic",
        ["pq", "sq(kind=stuff)"],
        20,
        instances,
        broken={
            "null": (with_pixel(None), "at index 2 has a null"),
            "nan": (with_pixel(float("nan")), "at index 2 has NaN"),
            "score": (with_pixel(0.7), "at index 2 has 0.7"),
        },
    ),
]
