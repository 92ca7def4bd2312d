"""Whether this process is a command, which may tune itself, or the host of a library."""

import os
from dataclasses import dataclass


@dataclass
class Role:
    """Whether this process is a command at all, is `qa` and not `allennlp`, and is quiet."""

    command: bool = False
    ours: bool = False
    quiet: bool = False


ROLE = Role()


def keep_kernels(count: int) -> None:
    """
    oneDNN would keep a thousand kernels, one for each shape, and memory would grow with the input.
    It reads these when it first runs.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(count))
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")  # torch's own cache, which pins them too
