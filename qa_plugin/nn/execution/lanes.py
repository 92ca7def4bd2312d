"""Lanes for torch: the parts of a batch on threads of their own, forward and backward."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from os import getpid
from typing import Any, Optional, TypeVar

import torch

from qa_plugin.core.lanes import Lanes, in_lane, lane_pool, within_quota

T = TypeVar("T")
R = TypeVar("R")
Tensors = Sequence[torch.Tensor]

# Each lane holds gradients for the whole model, and all take turns to run their Python.
MAX_LANES = 8
_FIRST_PROCESS = getpid()
_thread = threading.local()


class TorchLanes(Lanes):
    """On the CPU, a lane for each of torch's threads. Beyond `MAX_LANES`, each gets several."""

    def __init__(self, device_type: str = "cpu") -> None:
        self._device_type = device_type

    def count(self) -> int:
        if self._device_type != "cpu" or in_lane():
            return 1
        lanes, _ = _lanes_and_share()
        return lanes

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Without gradients."""
        return super().map(torch.no_grad()(function), items)

    def take_turns(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if getpid() == _FIRST_PROCESS or in_lane():
            return super().take_turns(function, items)
        # The thread that forked would wait for ever for OpenMP's threads, which stayed behind.
        return list(lane_pool(getpid(), 1, "after a fork").map(function, items))

    def pool(self) -> ThreadPoolExecutor:
        return _pool_with_shares(getpid(), *_lanes_and_share())

    def map_with_gradients(
        self, function: Callable[[T], Tensors], items: Sequence[T], module: torch.nn.Module
    ) -> list[Tensors]:
        """`[function(item) for item in items]`, differentiable in the parameters of `module`."""
        parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        if len(items) == 1 or self.count() == 1 or not parameters:
            return [function(item) for item in items]

        def forward(item: T, seed: int) -> Tensors:
            _thread.generator = torch.Generator().manual_seed(seed)
            return function(item)

        seeds = torch.randint(2**62, (len(items),)).tolist()
        results = list(self.pool().map(forward, items, seeds))
        joined = iter(_JoinLanes.apply(results, *parameters))
        return [[next(joined) for _ in result] for result in results]


def generator() -> Optional[torch.Generator]:
    """What a layer must draw from, for results not to depend on which lane runs ahead."""
    return getattr(_thread, "generator", None)


class _JoinLanes(torch.autograd.Function):
    """Stands in for the lanes' graphs, so that each is run backward on a thread of its own."""

    @staticmethod
    def forward(ctx: Any, results: list[Tensors], *parameters: torch.Tensor) -> Any:
        ctx.results, ctx.parameters = results, parameters
        return tuple(tensor.detach() for result in results for tensor in result)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        results, parameters, incoming = ctx.results, ctx.parameters, iter(gradients)
        del ctx.results

        def backward(outputs: Tensors, upstream: Tensors) -> Sequence[Optional[torch.Tensor]]:
            return torch.autograd.grad(outputs, parameters, upstream, allow_unused=True)

        upstream = [[next(incoming) for _ in result] for result in results]
        totals: list[Optional[torch.Tensor]] = [None] * len(parameters)
        for own in TorchLanes().pool().map(backward, results, upstream):  # added as they come
            totals = list(map(_sum, totals, own))
        return None, *totals


def _sum(first: Optional[torch.Tensor], second: Optional[torch.Tensor]) -> Optional[torch.Tensor]:
    if first is None or second is None:
        return second if first is None else first
    return first + second


def _lanes_and_share() -> tuple[int, int]:
    """How many lanes there are, and how many threads each has."""
    cores = within_quota(torch.get_num_threads())
    share = math.ceil(cores / MAX_LANES)
    return cores // share, share


@cache
def _pool_with_shares(process: int, lanes: int, share: int) -> ThreadPoolExecutor:
    threads, started = torch.get_num_threads(), threading.Barrier(lanes)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # torch's lazy set-up of a thread would undo the next line
        torch.set_num_threads(share)
        started.wait()

    pool = lane_pool(process, lanes, "torch", share)
    list(pool.map(take_share, range(lanes)))
    torch.set_num_threads(threads)  # the lanes also changed the default for later threads
    return pool
