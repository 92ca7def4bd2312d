"""Text files by path or URL, plain or compressed."""

import bz2
import gzip
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from qa_plugin.core.errors import InputError, located, readable
from qa_plugin.core.installs import training_half

StrPath = str | os.PathLike[str]

# Bytes that are not UTF-8 pass as surrogates, so that `check_line` can name their line.
DECODING: dict[str, Any] = {"encoding": "utf-8-sig", "errors": "surrogateescape"}

_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_UTF8 = "this is not UTF-8 text; save it as UTF-8"


def is_url(path: StrPath) -> bool:
    return "://" in os.fspath(path)


def local_path(path: StrPath) -> Path:
    """A URL is downloaded into AllenNLP's cache."""
    if is_url(path):
        path = training_half("allennlp.common.file_utils", "a URL").cached_path(path)
    return Path(os.path.expanduser(path))


def opener_for(path: StrPath) -> Callable[..., IO[str]]:
    """`open`, or its equal for the compression that the name ends in."""
    return _OPENERS.get(Path(path).suffix.lower(), open)


def uncompressed(path: StrPath) -> PurePath:
    """The name without that of its compression."""
    name = PurePath(path)
    return name.with_name(name.stem) if name.suffix.lower() in _OPENERS else name


@contextmanager
def open_text(path: StrPath) -> Iterator[IO[str]]:
    """For reading. A failure is an `InputError` that names the file."""
    with readable(path), opener_for(path)(local_path(path), "rt", **DECODING) as file:
        yield file


def unchecked_lines(path: StrPath) -> Iterator[tuple[str, str]]:
    """For parsers that call `check_line` themselves, so that one bad line costs no other."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            yield f"{path}, line {number}", line.rstrip("\r\n")


def numbered_lines(path: StrPath) -> Iterator[tuple[str, str]]:
    """Each line of a UTF-8 file, after its location."""
    for location, line in unchecked_lines(path):
        with located(location):
            check_line(line)
        yield location, line


def check_line(line: str) -> None:
    """A stray NUL is text, as PDF converters leave them. In UTF-16 every other byte is one."""
    check_text(line)
    if 3 * line.count("\0") > len(line):
        raise InputError(_NOT_UTF8)


def check_text(text: str) -> None:
    """Refuses the surrogates that bytes which are not UTF-8 leave."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(_NOT_UTF8) from None
