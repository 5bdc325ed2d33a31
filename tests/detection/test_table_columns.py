"""Which column of a table of boxes is the class."""

import polars as pl
import pytest

import jaeda

BOXES = {"image_id": [1, 1, 2], "xmin": [0, 20, 0], "ymin": [0, 0, 0], "xmax": [9, 29, 9], "ymax": [9, 9, 9]}


@pytest.mark.parametrize(
    ("names", "column"), [(["a.jpg", "a.jpg", "b.jpg"], "label"), (["cat", "dog", "cat"], "name")]
)
def test_a_name_is_the_class_only_if_it_follows_the_label(names, column):
    truth = pl.DataFrame({**BOXES, "name": names, "label": [3, 5, 3]})
    result = jaeda.evaluate("detection", truth, truth.with_columns(score=0.9), ["map"])
    assert result.reading.truth.columns["class"] == (column,)
