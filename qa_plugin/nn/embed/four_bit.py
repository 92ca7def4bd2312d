"""A table of vectors at four bits a number."""

import torch

_MIDDLE = 7.5
_STEP = 0.335  # in standard deviations: the least squared error for 16 even levels of a Gaussian


def pack(table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """(rows, width) -> bytes (rows, width / 2) and each row's step (rows, 1)"""
    steps = _STEP * table.square().mean(1, keepdim=True).sqrt()
    levels = (table / steps.clamp(min=1e-9) + _MIDDLE).round().clamp(0, 15).byte()
    high, low = levels.chunk(2, 1)
    return high * 16 + low, steps.half()


def unpack(packed: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    """The inverse of `pack`: (..., width / 2), (..., 1) -> (..., width)"""
    both = packed.float()
    high = (both / 16).floor()
    return (torch.cat([high, both - 16 * high], -1) - _MIDDLE) * steps.float()
