import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from lzma import LZMAError
from tarfile import TarError


class InputError(ValueError):
    """A fault in the user's data. The message says where it is and what is wrong."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Prefix any `InputError` raised inside with a file, line or id."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def readable(path: object) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, UnicodeError, LZMAError, zlib.error, TarError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def require(what: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(f"this needs {what}: add the extra in brackets to what you gave pip")


_faults: ContextVar[list[InputError] | None] = ContextVar("faults", default=None)


@contextmanager
def one_record() -> Iterator[None]:
    """Marks the reading of one record, whose fault need not be the end of its file."""
    try:
        yield
    except InputError as error:
        if (faults := _faults.get()) is None:
            raise
        faults.append(error)


@contextmanager
def collected_faults() -> Iterator[list[InputError]]:
    """Inside this, readers pass over a faulty record and leave its error in the list."""
    faults: list[InputError] = []
    token = _faults.set(faults)
    try:
        yield faults
    finally:
        _faults.reset(token)
