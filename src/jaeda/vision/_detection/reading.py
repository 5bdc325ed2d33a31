"""Finds the form of each side, and has it read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaeda.core.errors import InputError, listing, warn
from jaeda.core.inputs import Inputs
from jaeda.core.threads import parallel_map
from jaeda.io.open import suffix_of
from jaeda.vision._class_names import read_class_list
from jaeda.vision._detection.coco import Scan, is_coco_data
from jaeda.vision._detection.folders import CLASS_LIST, Lines, files_of, image_shapes, subfolders_of
from jaeda.vision._detection.memory import read_entries
from jaeda.vision._detection.objects import Objects, as_shapes
from jaeda.vision._detection.voc import read_boxes, read_xml
from jaeda.vision._detection.yolo import looks_like_yolo, read_yolo
from jaeda.vision._words import composed

Sizes = Mapping[str, Any]


def read_sides(inputs: Inputs) -> tuple[Objects, Objects]:
    if inputs.pred is None:
        raise InputError("The prediction is missing: detection needs the truth and the detections apart.")
    truth_data, pred_data = _dataset(inputs.truth), _dataset(inputs.pred)
    truth_scan = Scan(truth_data, "the truth", False) if _is_coco(truth_data, inputs) else None
    nothing_found = isinstance(pred_data, list) and not pred_data and isinstance(truth_data, Path | Mapping)
    pred_scan = (
        Scan(pred_data, "the prediction", True) if nothing_found or _is_coco(pred_data, inputs) else None
    )
    parallel_map(lambda job: job(), [job for scan in (truth_scan, pred_scan) if scan for job in scan.jobs])

    sizes = image_shapes(inputs.keywords["images"]) if "images" in inputs.keywords else None
    truth = truth_scan.objects(inputs.columns) if truth_scan else _read(truth_data, inputs, None, sizes)
    pred = pred_scan.objects(()) if pred_scan else _read(pred_data, inputs, truth, sizes)
    if sizes is not None and "yolo" not in (truth.format, pred.format):
        raise InputError("images gives the sizes that YOLO labels need, but neither side is in that format.")
    if sizes is not None and truth.format == "yolo":
        _list_images(truth, sizes)
    if "box_format" in inputs.keywords and {truth.format, pred.format} <= {"coco", "yolo"}:
        raise InputError(
            "box_format is for boxes in memory and in VOC text; COCO and YOLO each have their own."
        )
    return truth, pred


def _dataset(data: Any) -> Any:
    """A pycocotools COCO object keeps its JSON here."""
    return data.dataset if isinstance(getattr(data, "dataset", None), dict) else data


def _is_coco(data: Any, inputs: Inputs) -> bool:
    if not isinstance(data, Path):
        return is_coco_data(data)
    if data.is_dir():
        return False
    return suffix_of(data) not in (".xml", ".txt") or inputs.keywords.get("format") == "coco"


def _read(data: Any, inputs: Inputs, truth: Objects | None, sizes: Sizes | None) -> Objects:
    """The truth; or, given that, the prediction."""
    scored, box_format = truth is not None, inputs.keywords.get("box_format", "xyxy")
    if not isinstance(data, Path):
        name = "the prediction" if scored else "the truth"
        return read_entries(data, name, scored, box_format, () if scored else inputs.columns)
    if not data.exists():
        raise InputError(f"Cannot read {data}: no such file or folder.")
    named = inputs.keywords.get("format")
    if named == "coco":
        raise InputError(f"{data} is a folder, but COCO is one JSON file.")
    annotations, texts = files_of(data, (".xml",)), files_of(data, (".txt",))
    class_list = texts.pop(CLASS_LIST, None)
    if annotations or texts:
        _warn_of_subfolders(data)
    if annotations and not (texts and (scored or named == "yolo")):
        if scored:
            raise InputError(f"{data} is VOC XML, which has no scores. Are truth and prediction swapped?")
        return read_xml(data, annotations)
    if not texts and (not scored or any(not file.name.startswith(".") for file in data.iterdir())):
        inside = [folder.name for folder in subfolders_of(data)]
        hint = f" Name one of its folders: {listing(inside)}." if inside else ""
        raise InputError(f"{data} has no .xml or .txt label files.{hint}")
    lines = Lines.of(texts)
    if named is None and lines.words:
        named = "yolo" if looks_like_yolo(lines) else "voc"
    if (named or (truth.format if truth else "yolo")) != "yolo":
        return read_boxes(data, lines, scored, box_format)
    if sizes is None and truth is not None and truth.in_pixels:
        sizes = _sizes_of(truth)
    objects = read_yolo(data, lines, scored, sizes)
    if class_list and "class_names" not in inputs.keywords:
        objects.class_names = read_class_list(class_list)
    return objects


def _warn_of_subfolders(path: Path) -> None:
    """They are not searched, since they are usually other splits: train beside val."""
    if nested := [folder.name for folder in subfolders_of(path) if files_of(folder, (".xml", ".txt"))]:
        warn(f"Left out of {path}, as subfolders: {listing(nested, 3)}.")


def _sizes_of(truth: Objects) -> Sizes:
    shapes = np.zeros((len(truth.images), 2)) if truth.shapes is None else truth.shapes
    sizes = dict(zip(map(str, truth.images), shapes.tolist(), strict=True))
    stems = zip(truth.stems() if truth.stems else (), shapes.tolist(), strict=False)
    return sizes | {composed(stem): shape for stem, shape in stems if stem}


def _list_images(truth: Objects, sizes: Sizes) -> None:
    """Every image counts, and one without a label file has no objects."""
    stems = sorted(sizes)
    position = {stem: index for index, stem in enumerate(stems)}
    truth.owners = np.array([position[stem] for stem in truth.images], np.int32)[truth.owners]
    truth.images = stems
    truth.shapes = as_shapes([sizes[stem] for stem in stems], lambda index: f"The image {stems[index]}")
