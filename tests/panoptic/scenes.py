"""Seeded panoptic images, in memory and as COCO saves them."""

import json

import numpy as np
from PIL import Image

THINGS, STUFF = [1, 2, 7], [90, 93]
CATEGORIES = [{"id": id, "name": f"범주{id}", "isthing": int(id in THINGS)} for id in THINGS + STUFF]


def scene(seed, system=0):
    """Boxes drawn over each other, with void and crowds, and a prediction that moves and relabels some."""
    random = np.random.default_rng(seed)
    shape, count = random.integers(16, 30, 2), random.integers(4, 12)
    boxes = np.hstack([random.integers(20, size=(count, 2)) - 2, random.integers(3, 16, (count, 2))])
    ids, categories = (
        random.choice(256**3 - 1, count, replace=False) + 1,
        random.choice(THINGS + STUFF, count),
    )
    crowds = (random.random(count) < 0.3) & np.isin(categories, THINGS)
    random = np.random.default_rng([seed, system])
    guesses = np.where(random.random(count) < 0.2, random.choice(THINGS + STUFF, count), categories)
    moved = boxes + random.integers(-1, 2, boxes.shape) * (random.random((count, 1)) < 0.7)
    return _drawn(shape, boxes, ids, categories, crowds), _drawn(shape, moved, ids[::-1], guesses, crowds * 0)


def _drawn(shape, boxes, ids, categories, crowds):
    pixels = np.zeros(shape, np.int64)
    for (top, left, height, width), id in zip(boxes, ids, strict=True):
        pixels[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = id
    segments = [
        {
            "id": int(id),
            "category_id": int(category),
            "iscrowd": int(crowd),
            "area": int((pixels == id).sum()),
        }
        for id, category, crowd in zip(ids, categories, crowds, strict=True)
        if (pixels == id).any()
    ]
    return {"segmentation": pixels, "segments_info": segments}


def in_colour(ids):
    return np.dstack([ids >> shift & 255 for shift in (0, 8, 16)]).astype(np.uint8)


def as_instances(image):
    """H×W×2, as TorchMetrics takes it, with 0 for void."""
    pixels = np.zeros((*image["segmentation"].shape, 2), np.int64)
    for number, segment in enumerate(image["segments_info"]):
        pixels[image["segmentation"] == segment["id"]] = segment["category_id"], number
    return pixels


def write_coco(file, images):
    file.with_suffix("").mkdir(exist_ok=True)
    annotations = []
    for number, image in enumerate(images):
        Image.fromarray(in_colour(image["segmentation"])).save(file.with_suffix("") / f"{number}.png")
        annotations.append(
            {"image_id": number, "file_name": f"{number}.png", "segments_info": image["segments_info"]}
        )
    listed = [{"id": number, "file_name": f"{number}.jpg"} for number in range(len(images))]
    file.write_text(json.dumps({"images": listed, "annotations": annotations, "categories": CATEGORIES}))
    return file
