import numpy as np
import polars as pl
import pytest


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"id": range(60), "y": 0.0, "a": random.random(60), "b": random.random(60) + 0.5})
    frame = frame.with_columns(site=pl.Series(["서울", "부산"] * 30), year=pl.col("id") // 30)
    frame.write_csv("all.csv")
    for number, part in enumerate(frame.iter_slices(20)):
        part.write_csv(f"part-{number}.csv")
        part.select("id", "y").write_csv(f"truth-{number}.csv")
        part.select("id", "a").reverse().write_parquet(f"pred-{number}.parquet")
    return frame
