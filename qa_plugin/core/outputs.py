"""The one guard for what we write, and the one way to write it whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Optional

from qa_plugin.core.errors import InputError, writable
from qa_plugin.core.files import StrPath, opener_for


def check_output(
    output: StrPath, inputs: Iterable[Optional[StrPath]], *, force: bool, folder: bool = False
) -> None:
    """
    Call this before the work. What exists is replaced only with `force`, and never if it is one
    of the `inputs`, lies in one or holds one, under whatever name or link.
    """
    if is_stream(output):
        return
    target = Path(output).resolve()  # as `staged` will, so that "missing/../data" is "data"
    if not (target.exists() or os.path.islink(output)):
        above = next(parent for parent in target.parents if parent.exists())
        if not (above.is_dir() and os.access(above, os.W_OK)):
            raise InputError(f"{output}: cannot be written: {above} is no folder that we may write")
        return
    if target.is_dir() and not folder:
        raise InputError(f"{output}: this is a folder; name a file to write")
    for given in filter(None, inputs):
        if _overlap(target, Path(os.path.expanduser(given))):
            raise InputError(f"{output}: writing it would overwrite the input {given}")
    if not force:
        raise InputError(f"{output}: it exists already; --force replaces it")


def check_apart(*outputs: Optional[StrPath]) -> None:
    """Two outputs of one command must not be the same file."""
    files = [os.path.realpath(path) for path in outputs if path and not is_stream(path)]
    for path in files:
        if files.count(path) > 1:
            raise InputError(f"{path}: it is named for two outputs")


def is_stream(path: StrPath) -> bool:
    """A device or a pipe, such as /dev/stdout: it is written to, and not replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or os.fspath(path).startswith(("/dev/std", "/dev/fd/"))


@contextmanager
def staged(output: StrPath) -> Iterator[Path]:
    """Where to make a file or a folder. It becomes `output` only if all goes well."""
    with writable(output):
        if is_stream(output):
            yield Path(output)
            return
        target = Path(output).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            yield (partial := Path(scratch, "new"))
            if target.exists():
                shutil.copymode(target, partial)  # what was private stays so
            if partial.is_file():
                with partial.open("rb") as file:
                    os.fsync(file.fileno())
            elif target.is_dir():  # a folder cannot be renamed onto a full one
                target.rename(Path(scratch, "old"))
            partial.replace(target)


def write_lines(output: StrPath, lines: Iterable[str]) -> None:
    """Compressed, if the name says so."""
    with staged(output) as partial, opener_for(output)(partial, "wt", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def _overlap(first: Path, second: Path) -> bool:
    if not (first.exists() and second.exists()):
        return False
    first, second = first.resolve(), second.resolve()
    return first.samefile(second) or first in second.parents or second in first.parents
