"""
An index on disk: a folder with a note of its format, and one ZIP file of named parts.

ZIP has a checksum for each part, and one file is replaced in one step. So whoever opens an index
gets all of the old one, all of the new one, or an error.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.files import StrPath
from qa_plugin.core.outputs import staged

FORMAT = 3
MANIFEST, PARTS = "qa_index.json", "parts.zip"


@contextmanager
def undamaged(folder: StrPath) -> Iterator[None]:
    """Damage shows as any error of JSON, ZIP or NumPy."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{folder}: the index is damaged or is being written ({first_line(error)})"
        ) from None


def read_manifest(folder: StrPath) -> dict[str, Any]:
    manifest = json.loads(Path(folder, MANIFEST).read_text(encoding="utf-8"))
    if manifest["format"] > FORMAT:
        raise InputError(f"{folder}: a later version of qa_plugin wrote this index")
    return manifest


def read_parts(folder: StrPath) -> dict[str, bytes]:
    with ZipFile(Path(folder, PARTS)) as file:
        return {name: file.read(name) for name in file.namelist()}


def write_parts(folder: StrPath, parts: Mapping[str, Any]) -> None:
    """Each part is bytes, or an array."""
    manifest, note = Path(folder, MANIFEST), json.dumps({"format": FORMAT}).encode()
    if manifest.is_file() and manifest.read_bytes() == note:
        with staged(Path(folder, PARTS)) as partial:
            _write_zip(partial, parts)
        return
    with staged(folder) as partial:
        partial.mkdir()
        _write_zip(partial / PARTS, parts)
        (partial / MANIFEST).write_bytes(note)


def _write_zip(path: Path, parts: Mapping[str, Any]) -> None:
    with ZipFile(path, "w") as file:
        for name, content in parts.items():
            file.writestr(name, memoryview(content).cast("B"))


def earlier_texts(folder: StrPath, manifest: dict[str, Any]) -> list[list[str]]:
    """Of formats 1 and 2: each text with its source. Their arrays follow from these."""
    if "checksum" in manifest and manifest["checksum"] != _earlier_checksum(folder, manifest):
        raise ValueError("its checksum is wrong")
    return manifest["passages"]


def _earlier_checksum(folder: StrPath, manifest: dict[str, Any]) -> int:
    params, terms = (
        json.loads(Path(folder, f"{name}.index.json").read_bytes()) for name in ("params", "vocab")
    )
    names = "data", "indices", "indptr"
    arrays = [numpy.load(Path(folder, f"{name}.csc.index.npy")) for name in names]
    settings = [params[key] for key in ("method", "dtype", "int_dtype", "num_docs")]
    described = [settings, [each.dtype.str for each in arrays], terms, manifest["passages"]]
    return zlib.crc32(b"".join([json.dumps(described).encode(), *arrays]))
