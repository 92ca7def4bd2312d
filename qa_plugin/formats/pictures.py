"""The image of a question: given as a path, as data or as a PIL image, and known by its content."""

import base64
import hashlib
import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

import numpy

from qa_plugin.core.errors import InputError, located, readable
from qa_plugin.core.files import is_url
from qa_plugin.core.types import check_limit
from qa_plugin.formats.images import decoded, square_pixels, upright_rgb
from qa_plugin.formats.records import expect

MAX_BYTES = 100_000_000

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{40,}={0,2}")  # no image file is shorter
_ONLY_DATA = '"image" must be the image itself, in base64 or as a data: URL, and no path or address'
_MAX_PATH_CHARACTERS = 1_000
_REMEMBERED_DIGESTS = 10_000
_decodable: set[bytes] = set()  # so that many questions about one image check it once


@dataclass(frozen=True)
class Picture:
    """
    An image that is known to be readable. A file stays on disk until its pixels are needed.
    Two have the same `digest` if they have the same bytes, whatever their names and dates.
    """

    digest: bytes
    source: Path | bytes = field(compare=False, repr=False)

    @classmethod
    def of(cls, source: Path | bytes) -> "Picture":
        content = _content(source)
        digest = _digest(content)
        if digest not in _decodable:
            with located(source if isinstance(source, Path) else ""):
                decoded(content)
            if len(_decodable) >= _REMEMBERED_DIGESTS:
                _decodable.clear()
            _decodable.add(digest)
        return cls(digest, source)

    @property
    def bytes_held(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else 0

    def pixels(self, side: int) -> numpy.ndarray:
        """(side, side, 3) bytes"""
        content = _content(self.source)
        if isinstance(self.source, Path) and _digest(content) != self.digest:
            raise InputError(f"{self.source}: it changed while it was in use")
        return square_pixels(decoded(content), side)


def picture_of(given: Any, folder: Optional[Path]) -> Picture:
    """A path starts from `folder`. Without one, only the image's own data is taken."""
    from PIL import Image

    if isinstance(given, Image.Image):
        upright_rgb(given).save(file := io.BytesIO(), "BMP")  # lossless, and quick
        return Picture.of(file.getvalue())
    if isinstance(given, bytes | bytearray | memoryview):
        return Picture.of(bytes(given))
    if not isinstance(given, str | os.PathLike | None):
        raise InputError(f'"image" must be a path or an image\'s data, not {type(given).__name__}')
    text = expect(given and os.fspath(given), str, '"image"').strip()
    if not text:
        raise InputError('"image" is empty')
    return Picture.of(_source(text, folder))


def _source(text: str, folder: Optional[Path]) -> Path | bytes:
    if prefix := _DATA_URL.match(text):
        return _from_base64(text[prefix.end() :])
    path = None
    if folder is not None and len(text) <= _MAX_PATH_CHARACTERS:
        if is_url(text):
            raise InputError("an image is not fetched from an address; download it first")
        path = folder / (os.path.expanduser(text) if text.startswith("~/") else text)
        for spelling in (path, folder / text.replace("\\", "/")):  # as Windows writes it
            if os.path.isfile(spelling):  # a pipe or a device might never end
                return spelling.absolute()
    if _BASE64.fullmatch("".join(text.split())):
        return _from_base64(text)
    raise InputError(f"{path}: there is no such image file" if path else _ONLY_DATA)


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()).rstrip("=") + "==")
    except ValueError:
        raise InputError("the image's base64 is damaged") from None


def _content(source: Path | bytes) -> bytes:
    if isinstance(source, bytes):
        check_limit("the image", len(source), MAX_BYTES, "bytes")
        return source
    with readable(source):
        check_limit(str(source), source.stat().st_size, MAX_BYTES, "bytes")
        return source.read_bytes()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
