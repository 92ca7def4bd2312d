import random
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

BUFFER_SIZE = 4096


def shuffled(items: Iterable[T], seed: int) -> Iterator[T]:
    """In flat memory: each item takes the place of a random earlier one."""
    generator, items = random.Random(seed), iter(items)
    buffer = list(islice(items, BUFFER_SIZE))
    generator.shuffle(buffer)
    for item in items:
        index = generator.randrange(len(buffer))
        yield buffer[index]
        buffer[index] = item
    yield from buffer
