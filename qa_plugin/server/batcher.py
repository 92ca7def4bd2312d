"""Gathers concurrent requests into batches, behind a bounded queue."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from qa_plugin.formats.entries import Entry
from qa_plugin.formats.requests import Request
from qa_plugin.reading.results import Json
from qa_plugin.runtime.pipeline import Pipeline
from qa_plugin.runtime.stream import answer_all

LINGER_SECONDS = 0.001  # a batch starts when no request has come for this long
SIZE_STEP = 8  # batches come in few sizes, since kernels are compiled and kept for each
BATCH_BYTES = 250_000  # of requests, which bounds a batch's memory and how long it holds a lane

Reply = asyncio.Future


class Waiting(NamedTuple):
    """A request, and the size of its body."""

    entry: Entry[Request]
    size: int


class Batcher:
    """Each lane has a batch of its own, so one computes while the other's requests come and go."""

    def __init__(self, pipeline: Pipeline, capacity: int) -> None:
        self._pipeline, self._capacity = pipeline, capacity
        self._lane_count = pipeline.engine.lanes.count()
        self._running = 0  # questions
        self._all_cores = ThreadPoolExecutor(1)  # a thread that is no lane
        self._arrived = asyncio.Event()
        self.waiting: dict[Reply[Json], Waiting] = {}  # in order of arrival

    def submit(self, entry: Entry[Request], size: int) -> "Reply[Json]":
        """Raises `asyncio.QueueFull` at once if too many are waiting."""
        if len(self.waiting) >= self._capacity:
            raise asyncio.QueueFull
        reply = asyncio.get_running_loop().create_future()
        self.waiting[reply] = Waiting(entry, size)
        self._arrived.set()
        return reply

    def withdraw(self, reply: "Reply[Json]") -> None:
        """If it has not been started, it will not be."""
        self.waiting.pop(reply, None)
        reply.cancel()

    async def run(self) -> None:
        turn = asyncio.Lock()
        await asyncio.gather(*(self._work(turn) for _ in range(self._lane_count)))

    async def _work(self, turn: asyncio.Lock) -> None:
        while True:
            async with turn:
                batch = await self._next_batch()
                self._running += len(batch)
            work = self._start(list(batch.values()))
            await asyncio.wait([work])
            self._running -= len(batch)
            for row, reply in enumerate(batch):
                if reply.cancelled():
                    continue
                if error := work.exception():
                    reply.set_exception(error)
                else:
                    reply.set_result(work.result()[row])

    async def _next_batch(self) -> "dict[Reply[Json], Entry[Request]]":
        seen, most = 0, self._pipeline.batch_size
        while not self.waiting or seen < len(self.waiting) < most:
            seen = len(self.waiting)
            self._arrived.clear()
            await (asyncio.sleep(LINGER_SECONDS) if self.waiting else self._arrived.wait())
        share = math.ceil((len(self.waiting) + self._running) / self._lane_count)
        count = min(most, len(self.waiting), share)
        if count > SIZE_STEP:
            count -= count % SIZE_STEP
        batch: dict[Reply[Json], Entry[Request]] = {}
        size = 0
        for reply in list(self.waiting)[:count]:
            size += self.waiting[reply].size
            if batch and size > BATCH_BYTES:
                break
            batch[reply] = self.waiting.pop(reply).entry
        return batch

    def _start(self, entries: list[Entry[Request]]) -> "asyncio.Future[list[Json]]":
        # A question that has the server to itself gets all the cores.
        alone = self._lane_count == 1 or (self._running == 1 and not self.waiting)
        submit = self._all_cores.submit if alone else self._pipeline.engine.lanes.submit
        return asyncio.wrap_future(submit(partial(answer_all, self._pipeline), entries))
