"""On a real cluster, on loopback. Dask's in-process mode would look up an outside address."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask import delayed
from distributed import Client, LocalCluster, wait

import jaeda
from jaeda.engine.tasks import MODULES
from tests.contract.case import all_cases
from tests.contract.helpers import assert_same, every_case, filled, quiet, shards_of

pytestmark = quiet
SPECS = ["accuracy", "roc_auc"]


@pytest.fixture(scope="module")
def client():
    settings = {"processes": True, "host": "127.0.0.1", "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # Some time after a death the cluster looks again, and gives the worker up if it is just then restarting.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    label = random.integers(2, size=1001)
    return pd.DataFrame(
        {"label": label, "p": 0.3 * label + 0.7 * random.random(1001), "site": label.cumsum() % 3}
    )


def wait_for_two_workers(client):
    deadline = time.monotonic() + 120
    while len(client.nthreads()) < 2:
        assert time.monotonic() < deadline, "the killed worker was not restarted"
        time.sleep(0.1)


@every_case
def test_two_workers_give_the_single_process_value(case, client):
    result = jaeda.evaluate_shards(case.task, shards_of(case, 6), case.specs, executor=client)
    assert_same(result, filled(case).compute())


@pytest.mark.parametrize("task", MODULES)
def test_the_value_survives_a_killed_worker(task, client, tmp_path):
    case = next(case for case in all_cases() if case.task == task)

    def killing_its_first_worker(value):
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return value

    shards, expected = shards_of(case, 6), filled(case).compute()
    wait_for_two_workers(client)
    # The kill waits for other work, so that finished states die with the worker.
    truth, *rest = shards[4]
    late = delayed(lambda _: killing_its_first_worker(truth))(delayed(time.sleep)(0.3))
    shards[4] = (late, *rest)
    assert_same(jaeda.evaluate_shards(case.task, shards, case.specs, executor=client), expected)
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("on_cluster", [True, False])
def test_a_dask_frame_stands_for_its_partitions(client, frame, on_cluster):
    lazy = dd.from_pandas(frame, npartitions=5).persist()
    wait(lazy)
    asked = {"metrics": SPECS, "ci": 0.9, "method": "bootstrap", "resamples": 40}
    expected = jaeda.evaluate("classification", frame.label, frame.p, by=frame.site, **asked).to_dict()
    asked["executor"] = client if on_cluster else None
    named = jaeda.evaluate_shards(
        "classification", lazy, truth_column="label", score_columns="p", by="site", **asked
    )
    series = jaeda.evaluate_shards("classification", (lazy.label, lazy.p), by=lazy.site, **asked)
    arrays = jaeda.evaluate_shards(
        "classification", (lazy.label.values, lazy.p.values), by=lazy.site, **asked
    )
    assert series.to_dict() == arrays.to_dict() == expected
    assert named.reading.truth.columns == {"truth": ("label",), "prediction": ("p",), "groups": ("site",)}
    assert replace(named, reading=series.reading).to_dict() == expected


def test_a_failing_shard_is_named(client):
    shards = [([1.0], [1.0]), ([1.0], [2.0]), ([1.0], [np.nan])]
    with pytest.raises(jaeda.InputError, match=r"Shard 2: .*NaN"):
        jaeda.evaluate_shards("regression", shards, executor=client)


def test_the_command_line_uses_a_scheduler(client, frame, tmp_path):
    for number in range(4):
        frame[number::4].to_parquet(tmp_path / f"part-{number}.parquet")
    words = [
        "classification",
        "part-*.parquet",
        "--truth",
        "label",
        "--score",
        "p",
        "-m",
        "roc_auc",
        "--csv",
        "-",
    ]
    words += ["--scheduler", client.scheduler.address]
    done = subprocess.run(
        [sys.executable, "-m", "jaeda", *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    value = float(done.stdout.splitlines()[1].split(",")[5])
    assert value == pytest.approx(jaeda.classification.roc_auc(frame.label, frame.p), abs=1e-12)


def test_series_of_one_parquet_folder_are_cut_alike(client, frame, tmp_path):
    wide = frame.assign(q=frame.p**2, **{f"unused_{n}": frame.p + n for n in range(6)})
    dd.from_pandas(wide, npartitions=12).to_parquet(tmp_path)
    table, expected = (
        dd.read_parquet(tmp_path),
        jaeda.evaluate("classification", wide.label, (wide.p + wide.q) / 2, SPECS),
    )
    for executor in (client, None):
        shards = (table.label, (table.p + table.q) / 2)
        result = jaeda.evaluate_shards(
            "classification", shards, SPECS, by={"site": table.site}, executor=executor
        )
        assert_same(result, expected)
        assert len(result.slices) == 3


def test_scattered_data_is_read_where_it_lies(client, frame):
    parts = [frame[:500], frame[500:]]
    pairs = [tuple(client.scatter([part.label.to_numpy(), part.p.to_numpy()])) for part in parts]
    whole_pairs = [client.scatter([(part.label, part.p)])[0] for part in parts]
    expected = jaeda.evaluate("classification", frame.label, frame.p, SPECS)
    for shards in (pairs, whole_pairs):
        assert_same(jaeda.evaluate_shards("classification", shards, SPECS, executor=client), expected)
    columns = {"truth_column": "label", "score_columns": "p"}
    assert_same(
        jaeda.evaluate_shards("classification", client.scatter(parts), SPECS, executor=client, **columns),
        expected,
    )


def test_workers_run_your_own_metric_or_say_that_they_cannot(client, frame, tmp_path, monkeypatch):
    table = dd.from_pandas(frame, npartitions=3)

    def error_by(function):
        metric = jaeda.Metric("error", function, better="lower")
        return jaeda.evaluate_shards("regression", (table.label, table.p), [metric], executor=client)[
            "error"
        ].value

    assert error_by(lambda truth, pred: abs(truth - pred)) == pytest.approx(
        (frame.label - frame.p).abs().mean()
    )
    (tmp_path / "not_on_workers.py").write_text("def error(truth, pred):\n    return truth - pred\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(jaeda.InputError, match="cannot load the function <not_on_workers"):
        error_by(__import__("not_on_workers").error)
