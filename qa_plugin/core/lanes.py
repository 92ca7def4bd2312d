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


class Lanes:
    """A lane for each core. Work that is in a lane already is not divided again."""

    def count(self) -> int:
        return 1 if in_lane() else usable_cores()

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`[function(item) for item in items]`. Too few to fill the lanes take turns instead."""
        if 1 < self.count() <= len(items):
            return list(self.pool().map(function, items))
        return self.take_turns(function, items)

    def take_turns(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return list(map(function, items))

    def submit(self, function: Callable[[T], R], item: T) -> "Future[R]":
        """Starts `function(item)` on the first lane that is free."""
        return self.pool().submit(function, item)

    def pool(self) -> ThreadPoolExecutor:
        return lane_pool(os.getpid(), self.count())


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
