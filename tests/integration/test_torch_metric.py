import copy
import io
import json
import os
import subprocess
import sys

import pytest
import torch

import jaeda
from jaeda.integrations import TorchMetric
from tests.integration.training import LABELS, model_outputs
from tests.pages import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")


def test_a_call_gives_the_batch_and_compute_all_so_far():
    metric = TorchMetric(
        "classification", {"top2": "accuracy@2", "loss": "log_loss"}, logits=True, prefix="val/"
    )
    logits = torch.randn(40, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
    labels = torch.arange(40) % 3

    def expected(rows):
        hits = (logits[rows].topk(2).indices == labels[rows, None]).any(1)
        loss = torch.nn.functional.cross_entropy(logits[rows], labels[rows])
        return pytest.approx({"val/top2": hits.float().mean().item(), "val/loss": loss.item()}, rel=1e-6)

    for start in range(0, 30, 10):
        metric.update(labels[start : start + 10], logits[start : start + 10])
    assert metric(labels[30:], logits[30:]) == expected(slice(30, 40))
    assert copy.deepcopy(metric).compute() == metric.compute() == expected(slice(40))
    assert metric.evaluator().units == 40
    metric.reset()
    with pytest.raises(jaeda.InputError, match="empty"):
        metric.compute()


def test_its_units_are_in_the_models_state_dict():
    def model():
        return torch.nn.ModuleDict(
            {"layer": torch.nn.Linear(1, 1), "metric": TorchMetric("regression", "mae")}
        )

    first, second, stream = model(), model(), io.BytesIO()
    first["metric"].update(torch.zeros(2), torch.ones(2))
    torch.save(first.half().state_dict(), stream)
    second.load_state_dict(torch.load(io.BytesIO(stream.getvalue()), weights_only=True))
    second["metric"].update(torch.zeros(2), torch.full([2], 3.0))
    assert second["metric"].compute() == {"mae": 2}
    second.load_state_dict(torch.nn.ModuleDict({"layer": first["layer"]}).state_dict())


def test_a_running_compute_does_no_more_work_later():
    metric, batch = TorchMetric("classification", ["accuracy", "f1(average=macro)"]), model_outputs(range(32))

    def calls_of_a_step():
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        metric.update(LABELS[:32], batch)
        metric.compute()
        sys.setprofile(None)
        return len(calls)

    counts = [calls_of_a_step() for _ in range(150)]
    assert max(counts[100:]) < 1.2 * counts[5]


def test_lightning_logs_checkpoints_and_resumes_it_on_two_ranks(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}
    words = [sys.executable, "-m", "tests.integration.training", tmp_path]
    subprocess.run(words, cwd=ROOT, env=environment, check=True, timeout=280)
    everything = jaeda.evaluate("classification", LABELS, model_outputs(range(33)), ["log_loss"], logits=True)
    for rank in "01":
        seen = json.loads((tmp_path / f"rank-{rank}.json").read_text())
        assert seen["val/log_loss"] == pytest.approx(everything["log_loss"].value, rel=1e-6)
        assert seen["trained units"] == [34, 68]
