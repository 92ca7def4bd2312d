"""One case in a process of its own, with its peak memory and the products that it computes."""

import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from typing import Any, TypeVar

import torch

from benchmarks.harness import Json
from benchmarks.speed.cases import Case
from benchmarks.speed.systems import Ours, System
from qa_plugin.nn.execution.precision import has_bf16

T = TypeVar("T")


@dataclass
class Measurement:
    rate: float  # questions a second
    peak_mb: float
    flops: float  # a second, in linear and LSTM layers; 0 if they were not counted


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    context = get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.speed.preload"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def measure(system: System, case: Case, questions: list[Json]) -> Measurement:
    with system.folder.with_suffix(".log").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    products, size_of = [], cache(lambda layer: sum(w.numel() for w in layer.parameters()))

    def count(layer: torch.nn.Module, inputs: Any, _: Any) -> None:
        if isinstance(layer, torch.nn.Linear | torch.nn.LSTM):
            passes = 3 if layer.training else 1
            products.append(2 * passes * size_of(layer) * inputs[0].shape[:-1].numel())

    if isinstance(system, Ours):
        torch.nn.modules.module.register_module_forward_hook(count)
    seconds = system.time(case, questions)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Measurement(len(questions) / seconds, peak_mb, sum(products) / seconds)


def matmul_rate(size: int = 2048) -> float:
    """This machine's best, in operations a second."""
    matrix = torch.randn(size, size, dtype=torch.bfloat16 if has_bf16("cpu") else torch.float32)
    times = []
    for _ in range(10):
        started = time.perf_counter()
        torch.mm(matrix, matrix)
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)
