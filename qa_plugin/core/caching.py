"""Keeps what was costly to compute."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, Generic, Optional, TypeVar

T = TypeVar("T")


class RecentValues(Generic[T]):
    """
    The values of the keys that were asked for last: `capacity` of them, or with None all.
    Threads can share it, and one that wants a value that another is computing waits for it.
    """

    def __init__(self, capacity: Optional[int]) -> None:
        self.capacity = capacity
        self._values: OrderedDict[Hashable, Future[T]] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def __len__(self) -> int:
        return len(self._values)

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            is_new = key not in self._values
            if is_new:
                self._values[key] = Future()
            value = self._values[key]
            self._values.move_to_end(key)
            while self.capacity is not None and len(self._values) > self.capacity:
                self._values.popitem(last=False)
        if is_new:
            try:
                value.set_result(compute())
            except BaseException as error:  # those who wait get it too, and later callers try anew
                with self._lock:
                    self._values.pop(key, None)
                value.set_exception(error)
        return value.result()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled model must not carry what it was last asked."""
        return type(self), (self.capacity,)
