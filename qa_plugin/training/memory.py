"""Keeps a long run's memory near what one step needs."""

import ctypes
import platform


def release_free_memory() -> None:
    """Tensors of ever new sizes leave holes in glibc's heap, which it would keep for good."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
