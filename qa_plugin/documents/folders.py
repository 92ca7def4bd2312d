"""Which files of a folder are worth reading. No file is opened, so asking again is cheap."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath, local_path
from qa_plugin.documents.types import Skipped

_INDEX_FILES = "qa_index.json", "params.index.json"
_PACKAGE_FOLDERS = {"venv", "node_modules", "bower_components", "site-packages"}
_ENVIRONMENT_FILES = "pyvenv.cfg", "conda-meta"  # whatever the environment is called
# Besides dot files: Word's lock files, and what Python, macOS and Windows leave behind.
_HIDDEN = ".", "~$", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"


def files_in(source: StrPath) -> tuple[list[tuple[Path, str]], list[Skipped]]:
    """
    Each file's path and name, and what was left out. Indexes get served and passed around,
    so they take nothing hidden and nothing from elsewhere, and names start at the given folder.
    """
    top = local_path(source)
    if not os.path.exists(top):
        raise InputError(f"{source}: there is no such file or folder")
    name = PurePath(source).name
    if not top.is_dir():
        return [(top, name)], []
    found = list(_walk(top, PurePath(name), top.resolve()))
    files = [each for each in found if not isinstance(each, Skipped)]
    return files, [each for each in found if isinstance(each, Skipped)]


def is_stored_index(path: StrPath) -> bool:
    """Even one that has lost a file, which must not pass for a folder of documents."""
    return _holds(path, _INDEX_FILES)


def _walk(folder: Path, name: PurePath, root: Path) -> Iterator[tuple[Path, str] | Skipped]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))
    except OSError as error:
        yield Skipped(_shown(name), f"cannot be read: {error.strerror}")
        return
    for path in paths:
        if reason := _reason_to_skip(path, root):
            yield Skipped(_shown(name / path.name), reason)
        elif os.path.isfile(path):
            yield path, _shown(name / path.name)
        elif not os.path.islink(path):  # a linked folder is read where it really is
            yield from _walk(path, name / path.name, root)


def _reason_to_skip(path: Path, root: Path) -> str | None:
    if os.path.islink(path):
        target = Path(os.path.realpath(path))
        if not target.is_relative_to(root):
            return "it is a link that leads out of the folder"
        if any(part.startswith(_HIDDEN) for part in target.relative_to(root).parts):
            return "it is a link to something hidden"
        if not os.path.exists(target):
            return "it is a link that leads nowhere"
    if os.path.isfile(path):
        return None
    if not os.path.isdir(path):
        return "it is not an ordinary file, or may not be read"
    if is_stored_index(path):
        return "it is a stored index"
    if path.name in _PACKAGE_FOLDERS or _holds(path, _ENVIRONMENT_FILES):
        return "it holds installed packages"
    return None


def _holds(folder: StrPath, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(Path(folder, name)) for name in names)


def _shown(name: PurePath) -> str:
    """A name that is not UTF-8 could be neither printed nor stored."""
    return os.fsencode(name.as_posix()).decode(errors="replace")
