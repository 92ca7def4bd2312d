"""Mixed precision: products in bf16 where the hardware has it, and the rest in fp32."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch

from qa_plugin.core.processor import has_instructions


@cache
def has_bf16(device_type: str) -> bool:
    """Only real bf16 instructions count: emulation is slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.get_device_capability()[0] >= 8
    has_kernels = torch.__version__ >= "2"  # the classic stack lacks them
    return device_type == "cpu" and has_kernels and has_instructions("avx512_bf16")


def _is_recurrent(module: torch.nn.Module) -> bool:
    return any(isinstance(layer, torch.nn.RNNBase) for layer in module.modules())


def uses_bf16(precision: str, device_type: str, module: torch.nn.Module) -> bool:
    """Under CUDA's autocast, cuDNN runs an LSTM in fp16 whatever was asked, and that overflows."""
    if device_type == "cuda" and _is_recurrent(module):
        return False
    return precision == "bf16" or (precision == "auto" and has_bf16(device_type))


def autocast(
    precision: str, device: torch.device, module: torch.nn.Module
) -> AbstractContextManager[Any]:
    """The context in which `module` runs."""
    if not uses_bf16(precision, device.type, module):
        return nullcontext()
    # Threads share the cache of cast weights, so with it their timing would change gradients.
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)


def in_fp32(like: torch.Tensor) -> AbstractContextManager[Any]:
    """Suspends autocast on the device of `like`."""
    return torch.autocast(like.device.type, enabled=False)


def in_product_type(tensor: torch.Tensor) -> torch.Tensor:
    """In the type that autocast gives products, so that what is joined to them stays small."""
    empty = tensor.new_zeros(0, 0)
    return tensor.to(torch.mm(empty, empty).dtype)
