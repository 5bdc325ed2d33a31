import numpy as np

from tests.contract.case import Case

SIZE, LENGTH, VOCABULARY = 32, 6, 11
random = np.random.default_rng(0)
TARGETS = random.integers(VOCABULARY, size=(SIZE, LENGTH))
TARGETS[np.arange(LENGTH) > np.arange(SIZE)[:, None] % LENGTH] = -100
LOGITS = random.normal(size=(2, SIZE, LENGTH, VOCABULARY)).astype(np.float32)
BYTES = random.integers(5, 30, SIZE)


def logits(units, names, system):
    return {"truth": TARGETS[units], "pred": LOGITS[system][units], "byte_counts": BYTES[units]}


def longer_logits(units, names, system):
    """A sequence of one token has nothing to score after a shift."""
    targets = TARGETS[units]
    targets[:, 1] = 1
    return {"truth": targets, "pred": LOGITS[system][units]}


def logprobs(units, names, system):
    truth = [[target for target in TARGETS[unit].tolist() if target >= 0] for unit in units]
    pred = [
        (-np.abs(LOGITS[system, unit, : len(ids), 0])).tolist()
        for unit, ids in zip(units, truth, strict=True)
    ]
    return {"truth": truth, "pred": pred}


def spoiled(value):
    data = logits([4, 5], None, 0)
    data["truth"][1, 2] = 1  # Not an id that any spec skips.
    data["pred"][1, 2, 3] = value
    return data


SPECS = ["perplexity", "cross_entropy", "bits_per_byte", "perplexity(ignore_index=0)"]

CASES = [
    Case("language-model-shifted", "language-model", ["perplexity(shift=true)"], SIZE - 2, longer_logits),
    Case(
        "language-model-logits",
        "language-model",
        SPECS,
        SIZE,
        logits,
        constant_memory=SPECS,
        broken={
            "nan": (spoiled(np.nan), "index 1, token 2 have NaN"),
            "infinite": (spoiled(np.inf), r"index 1, token 2 have NaN or \+inf"),
        },
    ),
    Case(
        "language-model-logprobs",
        "language-model",
        SPECS[:2],
        SIZE,
        logprobs,
        constant_memory=SPECS[:2],
        broken={
            "null": ({"truth": [[1], [2, 3]], "pred": [[-1.0], [-1.0, None]]}, "null at index 1, position 1")
        },
    ),
]
