from tests.fuzz.sanitized import fuzz


def test_coco_json_run_lengths_and_polygons_survive_mutation():
    tally = fuzz("detection.cpp", "detection/records.cpp", "detection/masks.cpp", rounds=50_000)
    assert min(tally) > 2000
