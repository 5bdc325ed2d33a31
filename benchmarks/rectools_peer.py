"""Scores tables with RecTools, in its own environment: `python rectools_peer.py FOLDER SPEC...`.

It prints the values and the seconds that they took, as JSON.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def run_rectools(tables: dict, specs: list[str]) -> tuple[dict[str, float], float]:
    """For jaeda's environment. The pandas frames are truth and lists, and perhaps history and items."""
    default = Path(__file__).resolve().parents[1] / ".venv-rectools" / "bin" / "python"
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            columns = {n: c.to_numpy(None if c.dtype.kind in "iuf" else str) for n, c in table.items()}
            np.savez(Path(folder) / name, **columns)
        words = [os.environ.get("JAEDA_RECTOOLS_PYTHON", default), "-I", __file__, folder, *specs]
        values, seconds = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    return values, seconds


def main(folder: str, *specs: str) -> None:
    import pandas as pd
    from rectools import metrics

    tables = {path.stem: pd.DataFrame(dict(np.load(path))) for path in Path(folder).glob("*.npz")}
    makers = {
        "precision@K": metrics.Precision,
        "recall@K": metrics.Recall,
        "f1@K": metrics.F1Beta,
        "mrr@K": metrics.MRR,
        "hit_rate@K": metrics.HitRate,
        "map@K": metrics.MAP,
        "ndcg@K": lambda k: metrics.NDCG(k, divide_by_achievable=True),
        "coverage@K": lambda k: metrics.CatalogCoverage(k, normalize=True),
        "novelty@K": metrics.MeanInvUserFreq,
        "serendipity@K(variant=rectools)": metrics.Serendipity,
        "diversity@K(distance=hamming)": lambda k: metrics.IntraListDiversity(
            k, metrics.PairwiseHammingDistanceCalculator(tables["items"].set_index("item_id"))
        ),
    }
    depths = {spec: spec.partition("@")[2].partition("(")[0] for spec in specs}
    chosen = {spec: makers[spec.replace(f"@{k}", "@K")](int(k)) for spec, k in depths.items()}
    catalogue = tables["items"]["item_id"].to_numpy() if "items" in tables else None
    start = time.perf_counter()
    values = metrics.calc_metrics(chosen, tables["lists"], tables["truth"], tables.get("history"), catalogue)
    print(json.dumps([{spec: float(values[spec]) for spec in specs}, time.perf_counter() - start]))


if __name__ == "__main__":
    main(*sys.argv[1:])
