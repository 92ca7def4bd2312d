from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A fault in the user's data. The message says where it is and what is wrong."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Prefix any `InputError` raised inside with a file, line or id."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
