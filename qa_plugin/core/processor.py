"""What the machine offers this process."""

import os
from functools import cache
from pathlib import Path


def usable_cores() -> int:
    """Schedulers such as Ray give a process its share through `OMP_NUM_THREADS`."""
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def has_instructions(*names: str) -> bool:
    """Any of these, by Linux's names. Elsewhere the answer is no, which is slower but safe."""
    listing = Path("/proc/cpuinfo")
    return listing.exists() and not set(names).isdisjoint(listing.read_text().split())
