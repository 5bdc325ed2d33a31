import gc
import os
import subprocess
import sys
import weakref

import jax.numpy as jnp
import pytest
import torch

import jaeda
from tests.contract.helpers import assert_same, filled, quiet
from tests.integration.ranks import CASES, odd_size
from tests.pages import ROOT

pytestmark = quiet


def test_padded_uneven_and_empty_ranks_give_the_single_process_value(tmp_path):
    words, environment = (
        [sys.executable, "-m", "tests.integration.ranks"],
        os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    ranks = [subprocess.Popen([*words, rank, tmp_path], cwd=ROOT, env=environment) for rank in "01"]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    checked = set()
    for rank in "01":
        checkpoint = torch.load(tmp_path / f"rank-{rank}.pt", weights_only=True)
        for case in CASES:
            for state in checkpoint[case.name]:
                evaluator = jaeda.Evaluator(case.task, case.specs)
                evaluator.load_state_dict(state)
                assert_same(evaluator.compute(), filled(case, range(odd_size(case))).compute())
            checked |= set(case.specs)
    assert {"accuracy", "roc_auc", "map"} <= checked


def test_gather_without_a_process_group_is_a_copy():
    evaluator = filled(CASES[0])
    jaeda.integrations.gather(evaluator).reset()
    assert jaeda.integrations.gather(evaluator).units == CASES[0].size


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors_of_every_width_score_as_their_values(dtype):
    truth, scores = [0, 1, 1, 0], [0.25, 0.75, 0.375, 0.5]
    tensor = torch.tensor(scores, dtype=getattr(torch, dtype), requires_grad=True)
    for pred in (tensor, list(tensor), jnp.array(scores, dtype)):
        assert jaeda.classification.roc_auc(torch.tensor(truth), pred) == 0.75
        assert jaeda.regression.mae(jnp.array(truth), pred) == 0.40625


def test_update_holds_no_tensor():
    evaluator = jaeda.Evaluator("regression", ["mae"])
    pred = torch.ones(3, requires_grad=True) * 2
    held = weakref.ref(pred)
    evaluator.update(torch.zeros(3), pred)
    pred.detach().zero_()
    del pred
    gc.collect()
    assert held() is None
    assert evaluator.compute()["mae"].value == 2


def test_a_sparse_tensor_is_read_and_a_topk_pair_is_explained():
    truth, pred = torch.eye(3), torch.eye(3)[[0, 2, 2]]
    assert jaeda.classification.f1(truth.to_sparse(), pred.to_sparse_csr(), average="micro") == pytest.approx(
        2 / 3
    )
    with pytest.raises(jaeda.InputError, match=r"Pass its \.indices"):
        jaeda.evaluate("recommendation", [[0], [1], [2]], pred.topk(1), ["recall@1"])
    result = jaeda.evaluate("recommendation", [[0], [1], [2]], pred.topk(1).indices, ["recall@1"])
    assert result["recall@1"].value == pytest.approx(2 / 3)


def test_bfloat16_may_differ_by_its_own_rounding():
    evaluator = jaeda.Evaluator("regression", ["mae"])
    for value in (1 + 2**-7, 1):
        evaluator.update([0.0], torch.tensor([value], dtype=torch.bfloat16), ids=[0])
    assert evaluator.compute()["mae"].value == 1
