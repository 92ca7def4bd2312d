import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from tarfile import TarError

NOT_NUMBERS = "the model's scores are not numbers; its weights may be damaged"


class InputError(ValueError):
    """A fault in what the user gave us. The message says where it is and what is wrong."""


@contextmanager
def located(location: object) -> Iterator[None]:
    """Prefixes any `InputError` raised inside with a file, line or id."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}" if location else str(error)) from None


@contextmanager
def readable(path: object) -> Iterator[None]:
    """Reports a failure inside as a file that cannot be read."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, LZMAError, zlib.error, TarError) as error:
        raise InputError(f"{path}: cannot be read: {_reason(error)}") from None


@contextmanager
def writable(path: object) -> Iterator[None]:
    """Reports a failure inside, such as a full disk, as a file that cannot be written."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        # `torch.save` hides the system's error behind one of its own.
        cause = error if isinstance(error, OSError) else error.__context__
        if not isinstance(cause, OSError) or isinstance(cause, BrokenPipeError):
            raise
        raise InputError(f"{path}: cannot be written: {_reason(cause)}") from None


def first_line(error: BaseException) -> str:
    """Of a library's error, whose later lines are seldom meant for users."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _reason(error: BaseException) -> str:
    return getattr(error, "strerror", None) or first_line(error)
