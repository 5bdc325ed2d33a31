"""COCO evaluation, from JSON files to the twelve numbers."""

import contextlib
import io
import json
import subprocess
import sys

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
    if scale == 1:
        return plain
    if not repeated.exists():
        content, draft = json.loads(plain.read_text()), repeated.with_suffix(".tmp")
        with draft.open("w") as out:
            if isinstance(content, list):
                _write_repeated(out, content, scale)
            else:
                out.write(f'{{"info": {{}}, "categories": {json.dumps(content["categories"])}')
                for key in ("images", "annotations"):
                    out.write(f', "{key}": ')
                    _write_repeated(out, content[key], scale)
                out.write("}")
        draft.replace(repeated)
    return repeated


def _write_repeated(out, records, scale):
    for copy in range(scale):
        shifted = [
            record | {key: record[key] + copy * _ID_STEP for key in ("id", "image_id") if key in record}
            for record in records
        ]
        out.write((", " if copy else "[") + json.dumps(shifted)[1:-1])
    out.write("]")


def _twelve_numbers(truth, pred, iou_type):
    def ours():
        import jaeda

        result = jaeda.evaluate("detection", truth, pred, iou_type=iou_type)
        return [score.value for score in result.metrics.values()]

    def peer():
        from ultrafast_pycocotools import COCO, COCOeval

        with contextlib.redirect_stdout(io.StringIO()):
            annotations = COCO(str(truth))
            run = COCOeval(annotations, annotations.loadRes(str(pred)), iou_type)
            run.run()
        return list(run.stats)

    return Race(ours, peer)


@workload(
    "COCO boxes, 5k images, 500k detections, JSON to 12 numbers",
    peer="ultrafast-pycocotools",
    step=1.1,
    goal=2.5,
    memory_limit_mb=250,
)
def coco_boxes(scale):
    return _twelve_numbers(_input("gt", scale), _input("dt_bbox", scale), "bbox")


@workload(
    "COCO masks, 1k images, 100k RLE", peer="ultrafast-pycocotools", step=1.1, goal=2.5, memory_limit_mb=250
)
def coco_masks(scale):
    # With a box on each mask. Without, the peer spends most of its time making them.
    return _twelve_numbers(_input("gt_segm", scale), _input("dt_segm_box", scale), "segm")


@workload("mAP interval, COCO boxes, 1,000 resamples", peer="one plain evaluation", step=1 / 15)
def map_interval(scale):
    truth, pred = _input("gt", scale), _input("dt_bbox", scale)

    def evaluation(**settings):
        import jaeda

        return jaeda.evaluate("detection", truth, pred, ["map"], **settings)["map"].value

    return Race(lambda: evaluation(ci=0.95, resamples=1000), evaluation, tolerance=None)
