"""
Lanes: threads that each take a piece of work and a share of the cores.

A recurrent step or a small product is too little work to share between cores, so independent
pieces, each on cores of its own, finish well before the same pieces in turn on all of them.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

from qa_plugin.core.processor import usable_cores

T = TypeVar("T")
R = TypeVar("R")

_thread = threading.local()
_SET_BY_JOBLIB = "KMP_INIT_AT_FORK"


class Lanes:
    """A lane for each core. Work that is in a lane already is not divided again."""

    def count(self) -> int:
        return 1 if in_lane() else within_quota(usable_cores())

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`[function(item) for item in items]`. If half the lanes would idle, items take turns."""
        if 1 < self.count() < 2 * len(items):
            return list(self.pool().map(function, items))
        return self.take_turns(function, items)

    def take_turns(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return list(map(function, items))

    def submit(self, function: Callable[[T], R], item: T) -> "Future[R]":
        """Starts `function(item)` on the first lane that is free."""
        return self.pool().submit(function, item)

    def pool(self) -> ThreadPoolExecutor:
        return lane_pool(os.getpid(), self.count())


def within_quota(cores: int) -> int:
    """A container sees all its host's cores, but may use only some. `OMP_NUM_THREADS` overrules."""
    return cores if os.environ.get("OMP_NUM_THREADS", "").isdigit() else _granted_of(cores)


@cache
def _granted_of(cores: int) -> int:
    """Kept, since a quota is read from files, and a run's lanes must not change on the way."""
    was_set = _SET_BY_JOBLIB in os.environ
    import joblib  # it knows affinity, and the quotas of cgroup v1 and v2

    if not was_set:  # a library leaves its host's environment alone
        os.environ.pop(_SET_BY_JOBLIB, None)
    return min(cores, joblib.cpu_count())


@cache
def lane_pool(process: int, lanes: int, *kind: object) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork, and for each `kind` of lane."""
    return ThreadPoolExecutor(lanes, "lane", lambda: setattr(_thread, "in_lane", True))


def in_lane() -> bool:
    return getattr(_thread, "in_lane", False)


@contextmanager
def one_lane() -> Iterator[None]:
    """Keeps the work inside on this thread."""
    before, _thread.in_lane = in_lane(), True
    try:
        yield
    finally:
        _thread.in_lane = before


def prefetched(items: Iterable[T]) -> Iterator[T]:
    """Makes each item on another thread while the one before is used, so that no core waits."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(source, 1))
        while ready := coming.result():
            coming = thread.submit(list, islice(source, 1))
            yield from ready
