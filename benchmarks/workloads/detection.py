"""COCO evaluation, from JSON files to the final numbers."""

import contextlib
import gzip
import io
import json
import subprocess
import sys
from functools import partial
from importlib import import_module

from benchmarks.race import INPUTS, SHARED, Race, workload

_FOLDER = INPUTS / "coco"
_ID_STEP = 1_000_000


def _input(name, scale):
    """The generated file; for a larger scale, its records again under shifted ids."""
    if not (_FOLDER / "dt_segm_box.json").exists():  # The generator writes this one last.
        subprocess.run(
            [sys.executable, SHARED / "make_coco.py", _FOLDER], check=True, stdout=subprocess.DEVNULL
        )
    plain, repeated = _FOLDER / f"{name}.json", _FOLDER / f"{name}-{scale}.json"
    return plain if scale == 1 else _repeated(plain, repeated, scale)


def _repeated(plain, repeated, scale, step=_ID_STEP):
    if not repeated.exists():
        text = gzip.decompress(plain.read_bytes()) if plain.suffix == ".gz" else plain.read_bytes()
        content, draft = json.loads(text), repeated.with_suffix(".tmp")
        repeated.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w") as out:
            if isinstance(content, list):
                _write_repeated(out, content, scale, step)
            else:
                out.write(f'{{"info": {{}}, "categories": {json.dumps(content["categories"])}')
                for key in ("images", "annotations"):
                    out.write(f', "{key}": ')
                    _write_repeated(out, content[key], scale, step)
                out.write("}")
        draft.replace(repeated)
    return repeated


def _write_repeated(out, records, scale, step):
    for copy in range(scale):
        shifted = [
            record | {key: record[key] + copy * step for key in ("id", "image_id") if key in record}
            for record in records
        ]
        out.write((", " if copy else "[") + json.dumps(shifted)[1:-1])
    out.write("]")


def _default_numbers(truth, pred, **options):
    import jaeda

    return [score.value for score in jaeda.evaluate("detection", truth, pred, **options).metrics.values()]


def _stats(module, truth, pred, iou_type, **keywords):
    """By a library that has pycocotools' classes."""
    library = import_module(module)
    with contextlib.redirect_stdout(io.StringIO()):
        annotations = library.COCO(str(truth))
        run = library.COCOeval(annotations, annotations.loadRes(str(pred)), iou_type, **keywords)
        if hasattr(run, "run"):
            run.run()
        else:
            run.evaluate(), run.accumulate(), run.summarize()
    return list(run.stats)


def _twelve_numbers(truth, pred, iou_type):
    return Race(
        partial(_default_numbers, truth, pred, iou_type=iou_type),
        partial(_stats, "ultrafast_pycocotools", truth, pred, iou_type),
    )


@workload(
    "COCO boxes, 5k images, 500k detections, JSON to 12 numbers",
    peer="ultrafast-pycocotools",
    step=3.3,
    goal=8,
    memory_limit_mb=250,
)
def coco_boxes(scale):
    return _twelve_numbers(_input("gt", scale), _input("dt_bbox", scale), "bbox")


@workload(
    "COCO masks, 1k images, 100k RLE", peer="ultrafast-pycocotools", step=2.2, goal=6, memory_limit_mb=250
)
def coco_masks(scale):
    # With a box on each mask. Without, the peer spends most of its time making them.
    return _twelve_numbers(_input("gt_segm", scale), _input("dt_segm_box", scale), "segm")


def _real(folder, names, times):
    paths = [SHARED / "data" / folder / name for name in names]
    return [
        _repeated(path, _FOLDER / f"{folder}-{times}-{path.name.split('.')[0]}.json", times, 10**7)
        for path in paths
    ]


@workload("Keypoints, 4k images, 73k poses, from JSON", peer="hotcoco", step=1.5, goal=4)
def keypoints(scale):
    paths = _real("keypoints", ["four_gt.json", "four_dt.json"], 1000 * scale)
    return Race(
        partial(_default_numbers, *paths, iou_type="keypoints"),
        partial(_stats, "hotcoco", *paths, "keypoints"),
    )


@workload("LVIS boxes, 2k images, 108k detections, from JSON", peer="hotcoco", step=1.5, goal=4)
def lvis_boxes(scale):
    paths = _real("lvis", ["gt.json.gz", "dt.json.gz"], 20 * scale)
    return Race(
        partial(_default_numbers, *paths, protocol="lvis"),
        partial(_stats, "hotcoco", *paths, "bbox", lvis_style=True),
    )


@workload("compat.pycocotools, COCO boxes, files to stats", peer="ultrafast-pycocotools", step=2, goal=5)
def compat_pycocotools(scale):
    given = _input("gt", scale), _input("dt_bbox", scale), "bbox"
    return Race(
        *(partial(_stats, each, *given) for each in ("jaeda.compat.pycocotools", "ultrafast_pycocotools"))
    )


@workload("mAP interval, COCO boxes, 1,000 resamples", peer="one plain evaluation", step=1 / 15)
def map_interval(scale):
    truth, pred = _input("gt", scale), _input("dt_bbox", scale)

    def evaluation(**settings):
        import jaeda

        return jaeda.evaluate("detection", truth, pred, ["map"], **settings)["map"].value

    return Race(lambda: evaluation(ci=0.95, resamples=1000), evaluation, tolerance=None)
