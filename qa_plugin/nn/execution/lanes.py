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
Gradients = Sequence[Optional[torch.Tensor]]  # None for a parameter that was not used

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

    def sum_with_gradients(
        self, loss_of: Callable[[T], torch.Tensor], items: Sequence[T], module: torch.nn.Module
    ) -> torch.Tensor:
        """
        `sum(map(loss_of, items))`, differentiable in the parameters of `module`. Each item goes
        backward as soon as it has gone forward, so a lane holds the activations of only one.
        """
        parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        if not (torch.is_grad_enabled() and parameters):
            return torch.stack(self.map(loss_of, items)).sum()
        if len(items) == 1 or self._device_type != "cpu" or in_lane():
            return torch.stack(list(map(loss_of, items))).sum()

        def learn(item: T, seed: int) -> tuple[torch.Tensor, Gradients]:
            _thread.generator = torch.Generator().manual_seed(seed)
            loss = loss_of(item)
            return loss.detach(), torch.autograd.grad(loss, parameters, allow_unused=True)

        seeds = torch.randint(2**62, (len(items),)).tolist()
        learned = self.pool().map(learn, items, seeds)
        total, gradients = next(learned)
        for loss, more in learned:  # in order, so that a run repeats exactly
            total, gradients = total + loss, list(map(_sum, gradients, more))
        return _WithGradients.apply(total, gradients, *parameters)


def generator() -> Optional[torch.Generator]:
    """What a layer must draw from, for results not to depend on which lane runs ahead."""
    return getattr(_thread, "generator", None)


class _WithGradients(torch.autograd.Function):
    """A loss whose gradients are known already, for a trainer that will call `backward`."""

    @staticmethod
    def forward(ctx: Any, loss: torch.Tensor, gradients: Gradients, *parameters: Any) -> Any:
        ctx.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, scale: torch.Tensor) -> Any:
        gradients, ctx.gradients = ctx.gradients, None  # the trainer keeps the loss for a while
        return None, None, *(None if own is None else own * scale for own in gradients)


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
