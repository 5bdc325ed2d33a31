"""Seeded label maps, and their surface distances by SciPy."""

import numpy as np
from scipy import ndimage


def blobs(seed, shape, classes=3):
    """Smooth regions, and a prediction that is near them, far from them, or speckled."""
    random = np.random.default_rng(seed)
    fields = [ndimage.gaussian_filter(random.normal(size=shape), random.uniform(1, 6)) for _ in range(2)]
    fields[1] = fields[0] + fields[1] * random.choice([0.2, 1, 30])
    levels = np.linspace(random.choice([0.3, 0.97]), 1, classes)[:-1]
    truth, pred = (np.digitize(field, np.quantile(field, levels)).astype(np.uint8) for field in fields)
    pred[random.random(shape) < random.choice([0, 0.002, 0.1])] = 1
    return truth, pred


def gaps(truth, pred, spacing=None):
    """Of two boolean masks, from the truth's surface and from the prediction's."""
    edges = [mask & ~ndimage.binary_erosion(mask) for mask in (truth, pred)]
    return [ndimage.distance_transform_edt(~other, spacing)[own] for own, other in (edges, edges[::-1])]
