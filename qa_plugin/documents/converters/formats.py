"""Which converter reads a file, and which files are refused before one is tried."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, NamedTuple, cast

from qa_plugin.core.errors import InputError, readable
from qa_plugin.core.files import DECODING, check_line, opener_for, uncompressed
from qa_plugin.core.installs import is_installed
from qa_plugin.documents.converters.isolation import converted, converted_apart
from qa_plugin.documents.converters.parts import Document

# A longer text is converted in a process of its own, as PDF and Word always are.
MOST_CHARACTERS_HERE = 500_000


class Format(NamedTuple):
    converter: str  # a module beside this one, which is imported when it is needed
    megabytes: int  # the limit for one file, after any gzip, bzip2 or xz is undone
    libraries: tuple[str, ...] = ()
    binary: bool = False


PLAIN = Format("plain", 20)
_FORMATS = {
    ".pdf": Format("pdf", 200, ("pypdfium2",), binary=True),
    ".docx": Format("word", 200, ("mammoth", "selectolax"), binary=True),
    ".html .htm .xhtml": Format("web", 20, ("selectolax",)),
    ".md .markdown .mdx": Format(
        "markdown", 5, ("markdown_it", "mdit_py_plugins", "selectolax", "yaml")
    ),
    ".rst .rest": Format("restructured", 2, ("docutils", "selectolax")),
    ".csv .tsv": Format("tables", 20),
    ".json": Format("records", 100),
    ".jsonl .ndjson": Format("records", 500),
}
_REFUSED = {
    ".doc .odt .rtf .pages .ppt .pptx .odp .epub": "this format is not read; save it as PDF",
    ".xls .xlsx .ods .numbers": "this format is not read; save it as CSV",
    ".zip .tar .tgz .7z .rar": "it is an archive; unpack it first",
    ".png .jpg .jpeg .gif .webp .heic .tif .tiff .bmp .ico .svg .eps": "it is a picture",
    ".mp3 .wav .m4a .mp4 .mov .mkv .webm": "it is a recording",
    ".css .js .map .lock .ipynb": "it is part of a program",
    ".env .pem .key": "it may hold secrets",
}
_PIP_NAMES = {"markdown_it": "markdown-it-py", "yaml": "PyYAML"}
_PRIVATE_KEY = re.compile(r"\s*-----BEGIN [A-Z ]*PRIVATE KEY")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_HEAD_BYTES = 4096
_UTF16_MARKS = b"\xff\xfe", b"\xfe\xff"


def format_of(name: str) -> Format:
    """Any name that says nothing else is taken for plain text."""
    suffix = uncompressed(name).suffix.lower()
    for suffixes, reason in _REFUSED.items():
        if suffix in suffixes.split():
            raise InputError(reason)
    return _by_suffix(suffix)


def text_format_of(name: str) -> Format:
    """For a text in memory, which is no PDF even if it came from one."""
    form = _by_suffix(PurePath(name).suffix.lower())
    return PLAIN if form.binary or form.converter == "records" else form


def check_size(path: Path, form: Format) -> None:
    limit = form.megabytes * 1_000_000
    with _opened(path) as file:
        # Seeking unpacks a compressed file piece by piece, and keeps none of it.
        file.seek(limit)
        if file.read(1):
            raise InputError(f"too large: over {form.megabytes} MB")


def content_of(path: Path, form: Format) -> str | bytes:
    with _opened(path) as file:
        head = file.read(_HEAD_BYTES)
        if not form.binary and _is_binary(head):
            raise InputError("it is not text")
        check_size(path, form)
        data = head + file.read()
    if form.binary:
        return data
    text = data.decode(**DECODING)
    check_line(text)
    if _PRIVATE_KEY.match(text):
        raise InputError("it is a private key")
    return text


def document_of(content: str | bytes, form: Format) -> Document:
    if not content.strip():
        return Document([])
    missing = [_PIP_NAMES.get(name, name) for name in form.libraries if not is_installed(name)]
    if missing:
        raise InputError(f"its converter is missing. Run: pip install {' '.join(missing)}")
    if isinstance(content, str):
        content = content.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    if form.binary or len(content) > MOST_CHARACTERS_HERE:
        return converted_apart(form.converter, content)
    return converted(form.converter, content)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with readable(path), opener_for(path)(path, "rb") as file:
        yield cast(IO[bytes], file)


def _by_suffix(suffix: str) -> Format:
    return next((each for names, each in _FORMATS.items() if suffix in names.split()), PLAIN)


def _is_binary(head: bytes) -> bool:
    """A stray control character is text. So is UTF-16, whose refusal says what to do."""
    return len(_CONTROL.findall(head)) > 2 + len(head) / 50 and not head.startswith(_UTF16_MARKS)
