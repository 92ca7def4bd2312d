"""How work is sized: few shapes, and batches of like length."""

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
