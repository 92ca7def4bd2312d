"""A PDF has only lines. Its paragraphs, lists and headings are told from their layout."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import mean, median_low

from more_itertools import flatten, split_when

from qa_plugin.core.errors import InputError
from qa_plugin.documents.converters.parts import (
    BULLET,
    LOWEST_LEVEL,
    NUMBERING,
    Document,
    Part,
    could_be_heading,
    document,
    visible,
)
from qa_plugin.documents.converters.pdf_lines import BREAK, Line, lines_of

LARGER = 1.12  # than the body's type, for a heading
WIDER = 1.2  # than the usual step from line to line, between paragraphs
LONGEST_HEADING = 150
LONGEST_TERM = 50  # a longer line without a full stop is part of a sentence

_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN_WORD = re.compile(rf"\b(\w*){BREAK} ?(\w*)")
_DASHED_END = re.compile(r"(?<=\w-)\n")
_CONTENTS_LINE = re.compile(r"(?:\. ?){5}\s*[\divx]+$")
_PAGE_NUMBER = re.compile(r"\W*(page )?(\d{1,3}|[ivx]+)( ?(of|/) ?\d+)?\W*", re.IGNORECASE)
_NO_HEADING = re.compile(r"[.,;]$|://|^www\.")
_SENTENCE_END = re.compile(r"[.:!?][\"”’)]*\d{0,2}$")


def convert(data: bytes) -> Document:
    pages = lines_of(data)
    if not any(pages):
        raise InputError("it has no text, only pictures; a scan needs text recognition (OCR) first")
    pages = _without_running_heads(pages)
    if mean(line.fixed for line in flatten(pages)) > 0.9:  # typewritten, and so not code
        pages = [[line._replace(fixed=False) for line in page] for page in pages]
    lines = list(flatten(pages))
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    unbroken = _BROKEN_WORD.sub(" ", " ".join(line.text for line in lines))
    words = set(_WORD.findall(unbroken.lower()))
    step = _usual_step(lines)
    blocks = flatten(_blocks(page, step) for page in pages if page)
    return document(_part(block, body_size, words) for block in blocks)


def _without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """Those are outermost lines that recur at one height, whatever numbers they hold."""

    def pattern(line: Line) -> tuple[str, int, float]:
        return re.sub(r"\d+", "0", line.text), round(line.baseline / 4), line.size

    seen = Counter(flatten({pattern(line) for line in page} for page in pages))
    often = 2 if len(pages) <= 4 else 3

    def is_running(line: Line) -> bool:
        return seen[pattern(line)] >= often or bool(_PAGE_NUMBER.fullmatch(line.text))

    kept = []
    for page in pages:
        heads: set[Line] = set()
        upwards = sorted(page, key=lambda line: line.baseline)
        for inwards in (upwards, upwards[::-1]):
            heads.update(_margin(inwards, [is_running(line) for line in inwards[:3]]))
        kept.append([x for x in page if x not in heads and not _CONTENTS_LINE.search(x.text)])
    return kept


def _margin(inwards: list[Line], running: list[bool]) -> list[Line]:
    """The running lines at an edge, if a gap sets them off: a table's rows recur too."""
    count = [*running, False].index(False)
    for end in range(min(count, len(inwards) - 1), 0, -1):
        outer, inner = inwards[end - 1 : end + 1]
        gap = abs(outer.baseline - inner.baseline)
        if gap > 1.8 * outer.size or outer.text == str(outer.page):
            return inwards[:end]
    return []


def _usual_step(lines: list[Line]) -> float:
    """From line to line within a sentence, as a multiple of the type's size."""
    steps = [
        (line.baseline - below.baseline) / line.size
        for line, below in pairwise(lines)
        if below.text[0].islower() and line.baseline - below.baseline > line.size / 2 > 0
    ]
    return median_low(steps or [1.2])


def _blocks(page: list[Line], step: float) -> Iterator[list[Line]]:
    def ends_block(line: Line, below: Line) -> bool:
        drop = line.baseline - below.baseline
        if abs(drop) < line.size / 2 or line.text.endswith(BREAK) or BULLET.fullmatch(line.text):
            return False
        if line.fixed and below.fixed:
            return not 0 < drop < 3 * step * line.size
        goes_on = below.text[0].islower() and not (NUMBERING.match(below.text) or below.fixed)
        is_unfinished = len(line.text) > LONGEST_TERM and not _SENTENCE_END.search(line.text)
        if goes_on and is_unfinished and drop < 2 * step * line.size:
            return False  # whatever the sizes say, which text recognition only guesses
        if BULLET.match(below.text) or drop > WIDER * step * line.size:
            return True
        if abs(line.size - below.size) > 1:
            return True
        if NUMBERING.match(below.text) and line.text.endswith((*".:;", " and", " or")):
            return True
        return not goes_on and (drop < 0 or _stops_short(line, below, page))

    return split_when(page, ends_block)


def _stops_short(line: Line, below: Line, page: list[Line]) -> bool:
    """Whether the next word would have fitted, judged by the lines that start where this does."""
    edge = max(other.right for other in page if abs(other.left - line.left) < 4 * line.size + 1)
    next_word = below.text.partition(" ")[0]
    spare_letters = 2 if _SENTENCE_END.search(line.text) or line.bold != below.bold else 12
    return edge - line.right > (len(next_word) + spare_letters) * line.size / 2


def _part(block: list[Line], body_size: float, words: set[str]) -> Part:
    first = block[0]
    # PDFium may give a footnote's number a line of its own.
    block = [line for line in block if not (line.text.isdigit() and line.size < 0.85 * first.size)]
    if all(line.fixed for line in block):
        code = "\n".join(line.text for line in block).replace(BREAK, "-")
        return Part("code", code, page=first.page)
    text = visible(_DASHED_END.sub("", "\n".join(line.text for line in block)))
    text = _BROKEN_WORD.sub(lambda halves: _mended(halves[1], halves[2], words), text)
    if bullet := BULLET.match(text):
        return Part("item", text[bullet.end() :], page=first.page)
    is_large = first.size > LARGER * body_size
    if is_large and len(text) <= LONGEST_HEADING and not _NO_HEADING.search(text):
        return Part("heading", text, level=-round(2 * first.size), page=first.page)
    if all(line.bold for line in block) and could_be_heading(text):
        return Part("heading", text, level=LOWEST_LEVEL, page=first.page)
    return Part("item" if NUMBERING.match(text) else "paragraph", text, page=first.page)


def _mended(left: str, right: str, words: set[str]) -> str:
    """The document's other words tell "light-house" from "well-known"."""
    whole, hyphenated = left + right, f"{left}-{right}"
    if whole.lower() in words:
        return whole
    are_words = {left.lower(), right.lower()} <= words
    is_one_case = right.islower() or whole.isupper()
    return hyphenated if hyphenated.lower() in words or are_words or not is_one_case else whole
