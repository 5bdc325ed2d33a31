"""`jaeda.compat.pycocotools` beside pycocotools itself."""

import contextlib
import copy
import io
import json
import pickle
import unicodedata

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import jaeda
from jaeda.compat.pycocotools import COCO, COCOeval
from tests.detection.scenes import coco_scene, pose_scene, pycocotools_run

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
seeds = st.integers(0, 2**32 - 1)
TRUTH, RESULTS = coco_scene(4, masks=True)


def indexed(truth, kind=COCO):
    coco = kind()
    coco.dataset = copy.deepcopy(truth)
    coco.createIndex()
    return coco


def summary(run):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run.summarize()
    return printed.getvalue()


def finished(truth, results, iou_type="bbox", **params):
    run = COCOeval(truth, truth.loadRes(results), iou_type)
    vars(run.params).update(copy.deepcopy(params))
    run.evaluate()
    run.accumulate()
    return run


def assert_same_curves(ours, theirs):
    assert ours.eval["counts"] == theirs.eval["counts"]
    for key in ("precision", "recall", "scores"):
        np.testing.assert_allclose(ours.eval[key], theirs.eval[key], rtol=0, atol=1e-12, err_msg=key)
    assert summary(ours) == summary(theirs)
    np.testing.assert_allclose(ours.stats, theirs.stats, rtol=0, atol=1e-12)


def assert_same_cells(ours, theirs):
    assert ours.ious.keys() == theirs.ious.keys()
    for key, wanted in theirs.ious.items():
        np.testing.assert_allclose(ours.ious[key], wanted, rtol=0, atol=1e-12)
    for cell, wanted in zip(ours.evalImgs, theirs.evalImgs, strict=True):
        assert (cell and {k: np.asarray(v).tolist() for k, v in cell.items()}) == (
            wanted and {k: np.asarray(v).tolist() for k, v in wanted.items()}
        )


PARAMS = st.fixed_dictionaries(
    {},
    optional={
        "iouThrs": st.just(np.array([0.75, 0.1, 0.5, 1])),
        "recThrs": st.just(np.array([0, 0.3, 1 / 3, 0.7, 1])),
        "maxDets": st.just([20, 1, 3, 2]),
        "catIds": st.just([7, 1, 4, 2]),
        "useCats": st.just(0),
    },
)


@given(seeds, st.sampled_from(["bbox", "segm", "keypoints"]), st.booleans(), PARAMS, st.booleans())
def test_everything_matches_pycocotools(seed, iou_type, boxes, params, some):
    truth, results = (
        pose_scene(seed, boxes) if iou_type == "keypoints" else coco_scene(seed, masks=True, boxes=boxes)
    )
    assume(results and truth["annotations"])
    assume(iou_type != "keypoints" or "useCats" not in params)  # There pycocotools matches nothing.
    if some:
        ranges = [[0, 1e10], [0, 256], [200, 1024], [1024, 1e10], [50, 5000]]
        params = params | {"areaRng": ranges, "areaRngLbl": ["all", "small", "medium", "large", "mine"]}
        params["imgIds"] = [image["id"] for image in truth["images"][:5]] * 2
    theirs, ours = (
        pycocotools_run(truth, results, iou_type, **copy.deepcopy(params)),
        finished(indexed(truth), results, iou_type, **params),
    )
    assert_same_curves(ours, theirs)
    assert_same_cells(ours, theirs)
    ours.accumulate()  # Now from evalImgs.
    assert_same_curves(ours, theirs)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_files_are_scored_without_dicts_and_may_then_change(tmp_path, iou_type):
    for name, content in (("truth", TRUTH), ("results", RESULTS)):
        (tmp_path / name).write_text(json.dumps(content))
    truth = COCO(str(tmp_path / "truth"))
    ours, theirs = finished(truth, tmp_path / "results", iou_type), pycocotools_run(TRUTH, RESULTS, iou_type)
    assert "dataset" not in vars(truth) | vars(ours.cocoDt)
    for name in ("truth", "results"):
        (tmp_path / name).write_text("")
    assert_same_curves(ours, theirs)
    assert_same_cells(ours, theirs)
    assert truth.dataset == TRUTH == pickle.loads(pickle.dumps(ours)).cocoGt.dataset
    truth.anns[1]["iscrowd"] = 1 - truth.anns[1]["iscrowd"]
    assert_same_curves(finished(truth, RESULTS, iou_type), pycocotools_run(truth.dataset, RESULTS, iou_type))


@pytest.mark.parametrize("through_methods", [False, True])
def test_batches_are_joined_as_torchvision_and_detr_do(through_methods):
    truth = copy.deepcopy(indexed(TRUTH))
    run, ids, parts = COCOeval(truth, iouType="bbox"), sorted(truth.imgs), []
    for batch in (ids[:1], ids[1:5], ids[5:]):
        results = [each for each in RESULTS if each["image_id"] in batch]
        run.cocoDt, run.params.imgIds = (
            COCO.loadRes(truth, results) if results else COCO(),
            list(np.unique(batch)),
        )
        if through_methods:
            run._prepare()
            p = run.params
            run.ious = {(image, key): run.computeIoU(image, key) for image in batch for key in p.catIds}
            cells = [
                run.evaluateImg(image, key, area, 100)
                for key in p.catIds
                for area in p.areaRng
                for image in batch
            ]
        else:
            run.evaluate()
            cells = run.evalImgs
        parts.append(np.asarray(cells).reshape(-1, 4, len(batch)))
    run.evalImgs, run.params.imgIds = list(np.concatenate(parts, 2).flatten()), ids
    run._paramsEval = copy.deepcopy(run.params)
    run.accumulate()
    assert_same_curves(run, pycocotools_run(TRUTH, RESULTS))


def test_accumulate_may_choose_among_what_was_evaluated():
    run, chosen = (
        finished(indexed(TRUTH), RESULTS),
        {"catIds": [2, 4, 5], "imgIds": sorted(i["id"] for i in TRUTH["images"])[2:]},
    )
    vars(run.params).update(chosen)
    run.accumulate()
    assert_same_curves(run, pycocotools_run(TRUTH, RESULTS, **chosen))


def test_the_annotation_zero_is_matched_also_through_evalimgs():
    truth = TRUTH | {"annotations": [each | {"id": each["id"] - 1} for each in TRUTH["annotations"]]}
    results = [
        *RESULTS,
        {key: TRUTH["annotations"][0][key] for key in ("image_id", "category_id", "bbox")} | {"score": 1},
    ]
    run = finished(indexed(truth), results)
    run.evalImgs = list(run.evalImgs)
    run.accumulate()
    assert_same_curves(run, pycocotools_run(TRUTH, results))


@pytest.mark.parametrize("form", ["boxes", "masks", "keypoints", "array"])
def test_loaded_results_are_those_of_pycocotools(form):
    truth, results = (
        pose_scene(4, False)
        if form == "keypoints"
        else coco_scene(4, masks=form == "masks", boxes=form != "masks")
    )
    if form == "array":
        results = np.array(
            [[each["image_id"], *each["bbox"], each["score"], each["category_id"]] for each in results]
        )
    ours, theirs = (
        indexed(truth, kind).loadRes(copy.deepcopy(results)) for kind in (COCO, pycocotools.coco.COCO)
    )
    assert ours.dataset == json.loads(json.dumps(theirs.dataset, default=lambda value: value.tolist()))


def test_boxes_stand_in_for_masks_and_foreign_objects_are_taken():
    boxes = [{key: value for key, value in each.items() if key != "segmentation"} for each in RESULTS]
    theirs = pycocotools_run(TRUTH, boxes, "segm")
    assert_same_curves(finished(indexed(TRUTH), boxes, "segm"), theirs)
    assert_same_curves(finished(indexed(TRUTH, pycocotools.coco.COCO), boxes, "segm"), theirs)


def test_getters_and_masks(tmp_path):
    (tmp_path / "truth").write_text(json.dumps(TRUTH))
    ours, theirs = COCO(tmp_path / "truth"), indexed(TRUTH, pycocotools.coco.COCO)
    images = list(theirs.imgs)
    for method, arguments in (
        *(("getCatIds", each) for each in ({}, {"catNms": ["dog", "사람"]}, {"catIds": 2})),
        *(("getImgIds", each) for each in ({}, {"catIds": [1, 2]}, {"imgIds": images[:4], "catIds": 1})),
        *(
            ("getAnnIds", each)
            for each in (
                {},
                {"imgIds": images[::-1], "iscrowd": False},
                {"catIds": [1], "areaRng": [256, 9216]},
            )
        ),
        *((name, {"ids": ids}) for name in ("loadAnns", "loadCats") for ids in (1, np.array([5, 2]))),
        ("loadImgs", {"ids": images[0]}),
    ):
        got, wanted = (getattr(side, method)(**arguments) for side in (ours, theirs))
        assert got == wanted or (method == "getImgIds" and sorted(got) == sorted(wanted)), (method, arguments)
    for each in TRUTH["annotations"] + RESULTS[:3]:
        assert ours.annToRLE(each) == theirs.annToRLE(each)
        assert np.array_equal(ours.annToMask(each), theirs.annToMask(each))


def test_files_that_are_no_detection_truth_still_load(tmp_path):
    captions = {"images": [{"id": 1}], "annotations": [{"id": 1, "image_id": 1, "caption": "개"}]}
    (tmp_path / "captions").write_text(json.dumps(captions))
    assert COCO(tmp_path / "captions").loadAnns(1) == captions["annotations"]


def test_no_results_score_zero():
    run = finished(indexed(TRUTH), [])
    summary(run)
    assert run.stats[0] == 0


def one_image(image_id, **annotation):
    record = {"image_id": image_id, "category_id": 1, "bbox": [0, 0, 9, 9], "area": 81}
    truth = {"images": [{"id": image_id}], "categories": [{"id": 1}], "annotations": [record | annotation]}
    return finished(indexed(truth), [record | {"score": 1}])


def test_an_id_may_be_a_decomposed_file_name():
    run = one_image(unicodedata.normalize("NFD", "사진"), id=1)
    assert run.eval["recall"][0, 0, 0, -1] == 1
    assert run.cocoDt.getAnnIds(run.params.imgIds) == [1]


def test_evalimgs_needs_numbers_for_ids():
    run = one_image(1, id="first")
    with pytest.raises(jaeda.InputError, match="evalImgs needs a whole number"):
        list(run.evalImgs)


class Rotated(COCOeval):
    def computeIoU(self, imgId, catId):
        return []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda truth: truth.showAnns([]), "showAnns is not supported"),
        (lambda truth: truth.download(), "download is not supported"),
        (lambda truth: truth.loadRes([RESULTS[0] | {"image_id": -1}]), "the truth does not: -1"),
        (lambda truth: Rotated(truth, truth.loadRes(RESULTS)).evaluate(), "Overriding computeIoU"),
        (lambda truth: COCOeval(truth, truth, "bbox").evaluate(), "no score"),
        (lambda truth: COCOeval(truth, iouType="boundary"), "iouType must be"),
        (lambda truth: COCOeval(truth).accumulate(), "evaluate before"),
        (lambda truth: finished(truth, RESULTS, iouThrs=[0]), "iouThrs"),
        (lambda truth: finished(truth, RESULTS, maxDets=[100]).summarize(), "three params.maxDets"),
    ],
)
def test_what_is_refused(call, message):
    with pytest.raises(jaeda.InputError, match=message):
        call(indexed(TRUTH))
