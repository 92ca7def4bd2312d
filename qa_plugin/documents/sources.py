"""What an index is made from, and how to tell that it has changed since."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Optional

from qa_plugin.core.errors import InputError, readable
from qa_plugin.core.files import StrPath, is_url
from qa_plugin.documents.folders import files_in
from qa_plugin.documents.types import Skipped
from qa_plugin.formats.records import expect, is_list

# A path, several paths, several texts, or texts under their names.
Source = StrPath | Iterable[StrPath] | Mapping[str, str]

_SENTENCE_ENDS = tuple(".!?。！？")
_FREE_SECONDS, _PAUSE = 0.02, 20  # a check that took longer waits this many times as long


class IndexedFile(NamedTuple):
    """A file as it was when it gave its `passages`, or when it was skipped for a `fault`."""

    name: str
    stamp: list[int]  # size and times
    digest: str = ""
    passages: int = 0
    fault: str = ""

    def if_unchanged(self, path: str) -> Optional["IndexedFile"]:
        """With today's stamp. Times change in a copy, and only then is the content compared."""
        try:
            stamp = stamp_of(path)
            same = stamp == self.stamp or (
                stamp[:1] == self.stamp[:1] and (self.fault or digest_of(path) == self.digest)
            )
        except InputError:
            stamp, same = [], not self.stamp
        return self._replace(stamp=stamp) if same else None


def stamp_of(path: str) -> list[int]:
    with readable(path):
        status = os.stat(path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def digest_of(path: str) -> str:
    digest = hashlib.sha256()
    with readable(path), open(path, "rb") as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def paths_or_texts(source: Any) -> list[str] | dict[str, str]:
    """A list is of texts if none names a file, and one has several lines or ends a sentence."""
    if isinstance(source, Mapping):
        return {str(name): expect(text, str, f"the text {name!r}") for name, text in source.items()}
    given = list(source) if is_list(source) else [source]
    if not (given and all(isinstance(each, str | os.PathLike) for each in given)):
        raise InputError("an index is made of a path, a list of paths or texts, or {name: text}")
    paths = [os.path.expanduser(each) for each in given]
    is_prose = any("\n" in each or each.rstrip().endswith(_SENTENCE_ENDS) for each in paths)
    if is_list(source) and is_prose and not any(map(os.path.exists, paths)):
        return paths_or_texts({f"text {number}": text for number, text in enumerate(given)})
    return paths


def printable(text: str) -> str:
    """Control characters in a document or in its name must not reach the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def absolute(paths: Sequence[str]) -> list[str]:
    if not all(paths):  # as from a shell's unset variable, which must not mean this whole folder
        raise InputError("the name of what to index is empty")
    return [path if is_url(path) else os.path.abspath(path) for path in paths]


def named_files(paths: Sequence[str]) -> tuple[dict[str, str], list[Skipped]]:
    """Each file's path under its name. Where two sources share a name, their parents are named."""
    whole = list(map(os.path.abspath, paths))
    clash = len(set(map(os.path.basename, whole))) < len(set(whole))
    files, skipped = {}, []
    for given, path in zip(paths, absolute(paths), strict=True):
        if not (is_url(path) or os.path.exists(path)):
            raise InputError(f"{given[:200]}: there is no such file or folder")
        above = Path(os.path.relpath(Path(path).parent, os.path.commonpath(whole)) if clash else "")
        own, left_out = files_in(path)
        files.update({(above / name).as_posix(): str(file) for file, name in own})
        skipped += left_out
    return files, skipped


class Watch:
    """Compares indexed files with those that are there now, as often as that is cheap."""

    def __init__(self, paths: Sequence[str], files: Sequence[IndexedFile]) -> None:
        # Without its documents at hand, an index is a copy that someone passed on.
        at_hand = any(map(os.path.exists, paths)) and not any(map(is_url, paths))
        self._paths = paths if at_hand else []
        self._files = {file.name: file for file in files}
        self._changed: list[str] = []
        self._due = 0.0

    def changed(self) -> list[str]:
        """The names of the files that were edited, added or removed."""
        if self._paths and time.monotonic() >= self._due:
            started = time.thread_time()
            self._changed = self._compare()
            seconds = time.thread_time() - started
            self._due = time.monotonic() + _PAUSE * seconds * (seconds > _FREE_SECONDS)
        return self._changed

    def _compare(self) -> list[str]:
        try:
            now, _ = named_files(self._paths)
        except InputError:  # one of the sources is gone
            return [os.path.basename(path) for path in self._paths if not os.path.exists(path)]
        changed = now.keys() ^ self._files.keys()
        for name in now.keys() - changed:
            if file := self._files[name].if_unchanged(now[name]):
                self._files[name] = file  # or a copy's content would be compared every time
            else:
                changed.add(name)
        return sorted(changed)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_due": 0.0}  # another machine has another clock
