"""One of two gloo ranks: `python -m tests.integration.ranks RANK FOLDER`."""

import sys
from pathlib import Path

import torch
import torch.distributed as distributed
from torch.utils.data import DistributedSampler

import jaeda
from tests.contract.case import all_cases

CASES = [case for case in all_cases() if case.task in ("classification", "detection") and not case.has_ids]


def odd_size(case):
    return case.size - 1 + case.size % 2


def main(rank, folder):
    distributed.init_process_group("gloo", init_method=(folder / "store").as_uri(), rank=rank, world_size=2)
    gathered = {}
    for case in CASES:
        units = list(DistributedSampler(range(odd_size(case)), seed=1))
        padded, lopsided = (jaeda.Evaluator(case.task, case.specs) for _ in range(2))
        for batch in (units[:3], units[3:]):
            padded.update(**case.data(batch), ids=torch.tensor(batch))
        if rank == 1:
            lopsided.update(**case.data(range(odd_size(case))))
        gathered[case.name] = [jaeda.integrations.gather(each).state_dict() for each in (padded, lopsided)]
    torch.save(gathered, folder / f"rank-{rank}.pt")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
