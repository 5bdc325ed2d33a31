import sys
from types import SimpleNamespace

import numpy as np
import torch
from torchmetrics.detection import helpers
from torchmetrics.detection.mean_ap import MeanAveragePrecision

import jaeda
from jaeda.compat.pycocotools import COCO, COCOeval
from tests.detection.scenes import pascal_scene


def tensors(side):
    return [
        {
            key: torch.tensor(np.reshape(values, (-1, 4)) if key == "boxes" else values).to(
                torch.int64 if key == "labels" else torch.float32
            )
            for key, values in entry.items()
            if key != "difficult"
        }
        for entry in side
    ]


def test_torchmetrics_gives_the_same_on_this_backend(monkeypatch):
    truth, pred = map(tensors, pascal_scene(4, images=12))

    def computed():
        metric = MeanAveragePrecision(class_metrics=True, extended_summary=True)
        metric.update(pred, truth)
        return metric.compute()

    monkeypatch.setattr("torchmetrics.detection.mean_ap._TORCHVISION_AVAILABLE", True)
    # All that it needs of torchvision is to turn xyxy into xywh.
    ops = SimpleNamespace(
        box_convert=lambda boxes, **_: torch.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    )
    monkeypatch.setitem(sys.modules, "torchvision.ops", ops)
    wanted, mask_tools = computed(), helpers._load_coco_backend_tools("pycocotools")[2]
    monkeypatch.setattr(helpers, "_load_coco_backend_tools", lambda backend: (COCO, COCOeval, mask_tools))
    torch.testing.assert_close(computed(), wanted)


def test_torchvisions_outputs_against_a_held_truth():
    truth, pred = pascal_scene(4, images=12)
    evaluator = jaeda.Evaluator("detection", ["map"], truth=dict(enumerate(truth)))
    for image, output in enumerate(tensors(pred)):
        evaluator.update({torch.tensor([image]): output})
    assert evaluator.compute()["map"].value == jaeda.vision.map(truth, pred)
