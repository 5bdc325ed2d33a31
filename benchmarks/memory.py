"""The peak memory of one call, on Linux."""

import ctypes
import gc
import re
import sys
from collections.abc import Callable
from pathlib import Path


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def memory_of(call: Callable[[], object]) -> dict[str, float]:
    if sys.platform != "linux":
        call()
        return {}
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Else the call could reuse, unseen, what making the input freed.
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    call()
    return {"peak": megabytes("VmHWM"), "above_input": megabytes("VmHWM") - before}
