"""The saved size of each task's usual metrics, a unit: `python -m benchmarks.state_size`."""

import json
import lzma
import tempfile
import warnings
from pathlib import Path

import numpy as np

import jaeda
from benchmarks.race import SHARED

DATA = SHARED / "data"
REDUCER_BYTES = 16e9
COPIES, WORKING_BYTES = 4, 64
"""An estimate: a reducer holds the parts, their concatenation and a sort, and weights for each unit."""


def inputs():
    random = np.random.default_rng(0)
    labels, chances = random.integers(2, size=100_000), random.random(100_000)
    with lzma.open(DATA / "large" / "speech.jsonl.xz", "rt", encoding="utf-8") as lines:
        utterances = list(zip(*(json.loads(line) for line in lines), strict=True))
    masks = random.integers(20, size=(2, 200, 16, 16))
    images = random.integers(256, size=(2, 2000, 16, 16), dtype=np.uint8)
    tokens = random.integers(9, size=(5000, 20))
    movies = DATA / "movietweetings"
    return {
        "classification, labels": (random.integers(100, size=100_000), random.integers(100, size=100_000)),
        "classification, binary scores": (labels, chances),
        "classification, ten score columns": (
            DATA / "cifar10/labels.npy",
            DATA / "cifar10/probabilities.npy",
        ),
        "regression": (chances, chances[::-1]),
        "clicks": (labels, chances),
        "translation": (DATA / "wmt22/de-en.ref.A", DATA / "wmt22/de-en.hyp.Online-B"),
        "summarization": (DATA / "wmt22/de-en.ref.A", DATA / "wmt22/de-en.hyp.Online-B"),
        "speech": utterances,
        "entities": (DATA / "wnut17/gold.conll", DATA / "wnut17/uh_ritual.conll"),
        "qa": (DATA / "squad/xquad.en.json", DATA / "squad/pred.bert.json"),
        "language-model": (tokens, random.normal(size=(5000, 20, 9))),
        "detection, 7 objects and 7 detections": (DATA / "coco100/gt.json", DATA / "coco100/dt_bbox.json"),
        "segmentation, 20 classes all confused": masks,
        "image": images,
        "retrieval, 5 relevant documents": (
            {query: dict.fromkeys(range(5), 1) for query in range(2000)},
            {query: dict(enumerate(chances[query : query + 100].tolist())) for query in range(2000)},
        ),
        "recommendation, top 10": (movies / "test.csv.gz", movies / "reco_als.csv.gz"),
        "ratings": (chances, chances[::-1]),
    }


def saved_bytes(task, truth, pred, keep_units):
    evaluator = jaeda.Evaluator(task, keep_units=keep_units)
    evaluator.update(truth, pred)
    with tempfile.TemporaryDirectory() as folder:
        evaluator.save(Path(folder, "state"))
        return Path(folder, "state").stat().st_size, evaluator.units


def main():
    warnings.simplefilter("ignore")
    print(
        "| Task | Units measured | Full, a unit | Compact, in all | Units for a 16 GB reducer |"
        "\n|---|--:|--:|--:|--:|"
    )
    for name, (truth, pred) in inputs().items():
        (full, units), (compact, _) = (
            saved_bytes(name.split(",")[0], truth, pred, keep) for keep in (True, False)
        )
        most = float(f"{REDUCER_BYTES / (COPIES * full / units + WORKING_BYTES):.1g}") / 1e6
        print(f"| {name} | {units:,} | {full / units:,.0f} B | {compact / 1e3:,.0f} kB | {most:,g}M |")


if __name__ == "__main__":
    main()
