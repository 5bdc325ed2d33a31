"""Measures the time and the memory that one fit and its model take in this process."""

import gc
import math
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from jaeda.core.rows import Array
from jaeda.recommendation._experiments.answers import ListReader
from jaeda.recommendation._experiments.model import Fit, Model

if TYPE_CHECKING:
    import polars as pl

Method: TypeAlias = Literal["recommend", "predict"]


@dataclass(frozen=True, eq=False)
class Requests:
    """Pairs to ask about, first one at a time and then all at once. `recommend` takes only the users."""

    users: Array
    items: Array
    k: int
    catalogue: Array


@dataclass(frozen=True, eq=False)
class Costs:
    fit_seconds: float
    peak_bytes: float
    fit_bytes: float
    """How far the peak lies above what the process held when the fit began."""

    method: Method
    latencies: list[float]
    throughput: float
    imported: tuple[str, ...]
    """The modules that the fit loaded, whose cost is in its time and memory."""


def measured_costs(fit: Fit, frame: "pl.DataFrame", seed: int, trial: str, requests: Requests) -> Costs:
    frame.head(2).group_by("user_id").len()  # Starts Polars' threads, which no fit should pay for.
    loaded = set(sys.modules)
    gc.collect()
    _reset_peak()
    held = _peak_bytes()
    start = time.perf_counter()
    model = Model.of(fit, frame, seed, trial)
    seconds = time.perf_counter() - start
    peak = max(_peak_bytes(), held)
    imported = tuple(name for name in list(sys.modules) if name not in loaded)
    return Costs(seconds, peak, peak - held, *_serving_costs(model, requests), imported)


def _serving_costs(model: Model, requests: Requests) -> tuple[Method, list[float], float]:
    users, items, k = requests.users, requests.items, requests.k
    method: Method = "recommend" if model.has("recommend") else "predict"

    def seconds(asked: list[int]) -> float:
        arguments = (users[asked].copy(), k if method == "recommend" else items[asked].copy())
        start = time.perf_counter()
        model.call(method, *arguments)
        return time.perf_counter() - start

    # The first answer warms the model up, and shows that what is timed is an answer.
    firsts = list({user: index for index, user in enumerate(users.tolist())}.values())
    if method == "recommend":
        batch = firsts
        model.lists(users[batch], k, ListReader(requests.catalogue))
    else:
        batch = list(range(len(users)))
        model.predictions(users, items)
    latencies = [seconds([index]) for index in range(len(users))]
    return method, latencies, len(batch) / max(seconds(batch), 1e-9)


def _reset_peak() -> None:
    with suppress(OSError):
        if sys.platform == "linux":
            Path("/proc/self/clear_refs").write_text("5")


def _peak_bytes() -> float:
    """The most resident memory so far, or NaN where that is not known.

    On Linux, ru_maxrss starts from the parent's peak even after exec, whereas VmHWM is this program's own.
    """
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with suppress(OSError):
        for line in Path("/proc/self/status").read_bytes().splitlines():
            if line.startswith(b"VmHWM:"):
                return int(line.split()[1]) * 1024
    return math.nan
