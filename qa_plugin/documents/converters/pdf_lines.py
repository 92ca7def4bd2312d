"""The printed lines of a PDF, each with its place and its type."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw as pdfium

from qa_plugin.core.errors import InputError

MOST_PAGES = 5000
BREAK = "\x02"  # PDFium's sign for a hyphen at the end of a line

_LINE = re.compile(rf"[^\s{BREAK}][^\r\n{BREAK}]*{BREAK}?")
_BOLD = re.compile(r"bold|black|heavy|medi\b|cmbx", re.IGNORECASE)
_FIXED = re.compile(r"mono(?!type)|courier|consol|menlo|nimbusmon|cmtt", re.IGNORECASE)
# Where a footnote's number may stand. That of "10²" or "km²" is none.
_NOTE_NUMBER = re.compile(r"(?:(?<=[^\W\d]{3})|(?<=[.,;:)\"”])) ?\d{1,2}\b(?: (?=[.,;:]))?")
_LETTER = re.compile(r"[^\W_]")


class Line(NamedTuple):
    """Places and sizes are in points, from the page's lower left corner."""

    text: str
    page: int
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    fixed: bool  # set in a typewriter's font


def lines_of(data: bytes) -> list[list[Line]]:
    """For each page."""
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise InputError("it is encrypted; save a copy without the password") from None
        raise InputError("it is damaged, or is not really a PDF") from None
    if len(pdf) > MOST_PAGES:
        raise InputError(f"too large: over {MOST_PAGES:,} pages")
    pages = []
    for number, page in enumerate(pdf, 1):
        pages.append(list(_lines(page.get_textpage(), number)))
        page.close()
    return pages


def _lines(page: pypdfium2.PdfTextPage, number: int) -> Iterator[Line]:
    # One by one, since only then does each character keep the index that gives its place.
    codes = (pdfium.FPDFText_GetUnicode(page.raw, i) for i in range(page.count_chars()))
    text = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    for line in _LINE.finditer(text):
        words = line[0].rstrip()
        first, last = line.start(), line.start() + len(words) - 1
        # Bullets and footnote numbers have types of their own, so several letters are asked.
        letters = [first + letter.start() for letter in _LETTER.finditer(words)] or [first]
        samples = [letters[(len(letters) - 1) * quarter // 4] for quarter in range(5)]
        fonts = [_font(page, index) for index in samples]
        size, baseline = sorted(_size_and_baseline(page, index) for index in samples)[2]
        for note in reversed(list(_NOTE_NUMBER.finditer(words))):
            note_size, height = _size_and_baseline(
                page, first + note.start() + len(note[0].rstrip()) - 1
            )
            if note_size < 0.85 * size and height > baseline + size / 8:
                words = words[: note.start()] + words[note.end() :]
        yield Line(
            words.encode("utf-16", "surrogatepass").decode("utf-16", "replace"),  # joins pairs
            number,
            left=page.get_charbox(first)[0],
            right=page.get_charbox(last)[2],
            baseline=baseline,
            size=size,
            bold=all(map(_BOLD.search, fonts)),
            fixed=all(map(_FIXED.search, fonts)),
        )


def _font(page: pypdfium2.PdfTextPage, index: int) -> str:
    name = ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetFontInfo(page.raw, index, name, len(name), None)
    return name.value.decode("latin-1")


def _size_and_baseline(page: pypdfium2.PdfTextPage, index: int) -> tuple[float, float]:
    matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetMatrix(page.raw, index, matrix)
    pdfium.FPDFText_GetCharOrigin(page.raw, index, x, y)
    size = pdfium.FPDFText_GetFontSize(page.raw, index) * math.hypot(matrix.c, matrix.d)
    return round(2 * size) / 2, y.value
