"""
What every converter gives: a document as a flat list of headings and blocks.

HTML parsers keep no line numbers. So a converter writes a *mark* with the line's number into the
text itself, where it survives any parser, and `part` takes the marks out again.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from qa_plugin.core.errors import InputError
from qa_plugin.documents.types import BlockKind

Kind = BlockKind | Literal["heading"]
Lines = tuple[tuple[int, int], ...]

MOST_CHARACTERS = 50_000_000  # column names are repeated, so a table can outgrow its file
MOST_PARTS = 500_000
LOWEST_LEVEL = 99  # of a heading that is one only by its looks

# Unicode keeps these two code points for a program's own use.
MARK = re.compile("\ufdd0([0-9]{1,9})\ufdd1")
BULLET = re.compile(r"(?:[-*+–]\s|[•◦▪■●○‣·\uf0a7\uf0b7])\s*")  # the last two are Word's
NUMBERING = re.compile(r"(?:\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]|\d{1,2}(?:\.\d{1,2})+\.?)\s")

_DECORATION = " _-=*~.•|"
_BLANKS = re.compile(r"[\s\0]+")


class Part(NamedTuple):
    kind: Kind
    text: str
    lines: Lines = ()  # (offset in the text, line in the file)
    level: int = 0  # of a heading: the smaller, the higher
    page: int | None = None


class Document(NamedTuple):
    parts: list[Part]
    title: str = ""  # if it is given outside the text


def document(parts: Iterable[Part], title: str = "") -> Document:
    """Of the parts that hold text. Stops as soon as there is too much."""
    kept, characters = [], 0
    for each in parts:
        if each.text.strip(_DECORATION) or (each.text and each.kind == "code"):
            kept.append(each)
            characters += len(each.text)
        if characters > MOST_CHARACTERS or len(kept) > MOST_PARTS:
            raise InputError(
                f"too large: over {MOST_CHARACTERS:,} characters or {MOST_PARTS:,} blocks of text"
            )
    return Document(kept, title)


def mark(line: int) -> str:
    return f"\ufdd0{line}\ufdd1"


def marked(text: str, first_line: int) -> str:
    """With a mark before the first visible character of each line."""
    lines = []
    for number, line in enumerate(text.split("\n"), first_line):
        words = line.lstrip()
        lines.append(line.removesuffix(words) + mark(number) + words if words else line)
    return "\n".join(lines)


def visible(text: str) -> str:
    """Without marks, and on one line."""
    return _BLANKS.sub(" ", MARK.sub("", text)).strip()


def part(kind: Kind, marked_text: str, level: int = 0) -> Part:
    """Only code keeps its line breaks and indentation."""
    first, *rest = MARK.split(marked_text)
    pieces: list[str] = []
    lines: list[tuple[int, int]] = []
    length = 0
    for number, piece in zip(["", *rest[::2]], [first, *rest[1::2]], strict=True):
        if kind != "code":
            piece = _BLANKS.sub(" ", piece)
            if not pieces or pieces[-1].endswith(" "):
                piece = piece.lstrip()
        elif not pieces:
            piece = piece.lstrip("\n")
        if number and piece.strip() and not (lines and lines[-1][1] == int(number)):
            lines.append((length if lines else 0, int(number)))
        if piece:
            pieces.append(piece)
            length += len(piece)
    return Part(kind, "".join(pieces).rstrip(), tuple(lines), level)


def could_be_heading(text: str) -> bool:
    """For a line that stands out by its looks alone. A sentence or "Deadline: May" is none."""
    return len(text) <= 80 and ": " not in text and not text.endswith(tuple(".,;:!"))
