import numpy as np


def scenes(random, classes, images):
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
    return truth, list(map(detected, truth, noise))
