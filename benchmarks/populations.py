"""Seeded populations for the coverage study: a truth, and two predictions made by the same process."""

from functools import partial

import numpy as np

UNITS = 4000


def labels(random):
    truth = random.choice(5, UNITS, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    hard = random.beta(1, 3, UNITS)
    return truth, *(
        np.where(random.random(UNITS) < hard, random.integers(5, size=UNITS), truth) for _ in "ab"
    )


def scores(random):
    truth = random.random(UNITS) < 0.35
    shared = 1.5 * truth + random.normal(size=UNITS)
    return truth, *(shared + random.normal(0, 0.7, UNITS) for _ in "ab")


def sentences(random):
    def words(count):
        return [f"w{word}" for word in random.zipf(1.3, count) % 2000]

    def noisy(sentence, rate):
        edits = random.choice(4, len(sentence), p=[1 - rate, 0.6 * rate, 0.2 * rate, 0.2 * rate])
        options = (
            [[word], [other], [], [word, other]]
            for word, other in zip(sentence, words(len(sentence)), strict=True)
        )
        return " ".join(word for edit, option in zip(edits, options, strict=True) for word in option[edit])

    truth, hard = [words(length) for length in 4 + random.poisson(14, UNITS)], random.beta(2, 6, UNITS)
    return [" ".join(sentence) for sentence in truth], *(list(map(noisy, truth, hard)) for _ in "ab")


def scenes(random, classes=4, images=5 * UNITS):
    def boxes(count):
        corner = random.uniform(0, 400, (count, 2))
        return np.hstack([corner, corner + random.uniform(30, 200, (count, 2))])

    def detected(image, noise):
        found, extra = random.random(len(image["labels"])) < 0.85, random.poisson(2)
        near = image["boxes"][found] + np.clip(random.normal(0, noise, (found.sum(), 4)), -14, 14)
        return {
            "boxes": np.vstack([near, boxes(extra)]),
            "labels": np.r_[image["labels"][found], random.integers(classes, size=extra)],
            "scores": np.r_[random.beta(4, 2, found.sum()), random.beta(2, 4, extra)],
        }

    counts, noise = 1 + random.poisson(3, images), random.uniform(2, 9, images)
    truth = [{"boxes": boxes(count), "labels": random.integers(classes, size=count)} for count in counts]
    return truth, *(list(map(detected, truth, noise)) for _ in "ab")


def masks(random):
    blocks = random.choice(5, (UNITS, 3, 3), p=[0.4, 0.25, 0.15, 0.12, 0.08])
    truth, hard = blocks.repeat(4, 1).repeat(4, 2), random.beta(2, 7, (UNITS, 1, 1))

    def predicted():
        wrong = (random.random((UNITS, 6, 6)) < hard).repeat(2, 1).repeat(2, 2)
        return np.where(wrong, random.integers(5, size=truth.shape), truth)

    return truth, predicted(), predicted()


def rankings(random):
    grades = random.choice(3, (UNITS, 30), p=[0.85, 0.1, 0.05])
    grades[:, 0] = np.maximum(grades[:, 0], 1)
    shared = grades + random.normal(size=grades.shape) * random.uniform(0.3, 1.5, (UNITS, 1))

    def by_query(table):
        return {query: dict(enumerate(row)) for query, row in enumerate(table.tolist())}

    return by_query(grades), *(by_query(shared + random.normal(0, 0.5, grades.shape)) for _ in "ab")


STUDIES = {
    "Accuracy": ("classification", "accuracy", labels),
    "Macro-F1": ("classification", "f1(average=macro)", labels),
    "AUC": ("classification", "roc_auc", scores),
    "BLEU": ("translation", "bleu", sentences),
    "WER": ("speech", "wer", sentences),
    "mAP, 4 classes": ("detection", "map", scenes),
    "mAP, 40 classes": ("detection", "map", partial(scenes, classes=40)),
    "mIoU": ("segmentation", "miou", masks),
    "NDCG": ("retrieval", "ndcg@10", rankings),
}
