"""Gathers concurrent requests into batches, behind a bounded queue."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

LINGER_SECONDS = 0.001  # a batch starts when no request has come for this long
SIZE_STEP = 8  # batches come in few sizes, since kernels are compiled and kept for each


class Batcher:
    def __init__(self, answer: Callable[[list[Any]], list[Any]], size: int, capacity: int) -> None:
        self._answer, self._size = answer, size
        self.waiting: asyncio.Queue[tuple[Any, asyncio.Future[Any]]] = asyncio.Queue(capacity)

    async def submit(self, item: Any) -> Any:
        """Raises `asyncio.QueueFull` at once if too many are waiting."""
        future = asyncio.get_running_loop().create_future()
        self.waiting.put_nowait((item, future))
        return await future

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        # Always the same thread, since compiled kernels are kept for each.
        with ThreadPoolExecutor(1) as thread:
            while True:
                items, futures = zip(*await self._next_batch(), strict=True)
                work = loop.run_in_executor(thread, self._answer, list(items))
                await asyncio.wait([work])
                for row, future in enumerate(futures):
                    if future.cancelled():
                        continue
                    if error := work.exception():
                        future.set_exception(error)
                    else:
                        future.set_result(work.result()[row])

    async def _next_batch(self) -> list[tuple[Any, "asyncio.Future[Any]"]]:
        first, seen = await self.waiting.get(), -1
        while seen < self.waiting.qsize() < self._size - 1:
            seen = self.waiting.qsize()
            await asyncio.sleep(LINGER_SECONDS)
        count = min(self._size, 1 + self.waiting.qsize())
        if count > SIZE_STEP:
            count -= count % SIZE_STEP
        return [first, *(self.waiting.get_nowait() for _ in range(count - 1))]
