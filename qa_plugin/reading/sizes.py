"""How work is sized: few shapes, and batches of like length."""

import math
from collections.abc import Iterator, Sequence

MAX_PADDED_TOKENS = 250_000  # so that one book does not pad a whole batch to its length


def rounded_up(size: int, unit: int = 4) -> int:
    """To one of a few sizes: torch's CPU kernels are compiled, and cached, for each shape anew."""
    unit = max(unit, 1 << max(0, size.bit_length() - 5))
    return -(-size // unit) * unit


def batches_by_length(
    lengths: Sequence[float], batch_size: int, max_tokens: int = MAX_PADDED_TOKENS
) -> Iterator[list[int]]:
    """Indices into `lengths`, longest first. Ties stay in order, and so stay together."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    done = 0
    while done < len(order):
        size = max(1, min(batch_size, int(max_tokens // lengths[order[done]])))
        yield order[done : done + size]
        done += size


def dealt(sizes: Sequence[int], lanes: int, most: int) -> list[list[int]]:
    """Indices into `sizes`, in parts of like totals of about `most`, and as many for each lane."""
    count = min(len(sizes), lanes * max(1, math.ceil(sum(sizes) / (lanes * most))))
    parts: list[list[int]] = [[] for _ in range(count)]
    totals = [0] * count
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        lightest = totals.index(min(totals))
        parts[lightest].append(index)
        totals[lightest] += max(1, sizes[index])
    return parts
