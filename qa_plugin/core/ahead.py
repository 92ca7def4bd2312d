from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def one_ahead(items: Iterable[T]) -> Iterator[T]:
    """Makes each item on another thread while the one before is used, so no core waits."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(source, 1))
        while ready := coming.result():
            coming = thread.submit(list, islice(source, 1))
            yield from ready
