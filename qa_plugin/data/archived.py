from collections.abc import Callable
from os import getpid
from pathlib import Path
from typing import Optional


def archived_text(name: str, serialization_dir: Optional[str], fetch: Callable[[], str]) -> str:
    """
    A file that the archive carries. Training fetches it and leaves it beside the weights, where
    the config's `include_in_archive` finds it; loading the archive then fetches nothing.
    """
    if not serialization_dir:
        return fetch()
    stored = Path(serialization_dir, name)
    if not stored.exists():
        partial = stored.with_suffix(f".{getpid()}")  # other processes may be reading
        partial.write_text(fetch(), encoding="utf-8")
        partial.replace(stored)
    return stored.read_text(encoding="utf-8")
