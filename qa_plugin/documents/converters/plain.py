"""Plain text, whose blocks show only in its blank lines, bullets and indentation."""

import re
from collections.abc import Iterator
from textwrap import dedent

from more_itertools import split_when, stagger

from qa_plugin.documents.converters.parts import (
    BULLET,
    LOWEST_LEVEL,
    NUMBERING,
    Document,
    Part,
    could_be_heading,
    document,
    marked,
    part,
)

NARROWEST_WRAP = 55  # a line that had room for the next word below this was ended on purpose
WIDEST_WRAP = 120

_CHUNK = re.compile(r"(?:^[^\S\n]*\S.*\n?)+", re.MULTILINE)  # lines between blank ones
_RULE = re.compile(r"\s*([-=~*_#])\1{2,}\s*")
_QUESTION = re.compile(r"Q\d*[:.]\s.{1,190}\?", re.DOTALL)
_BOXED = re.compile(r"^([*#])(?=[ *#])(.{40,}[ *#])\1$", re.MULTILINE)


def convert(text: str) -> Document:
    return document(_parts(_BOXED.sub(r"\2", text)))


def _parts(text: str) -> Iterator[Part]:
    line, counted = 1, 0
    for before, chunk, after in stagger(_CHUNK.finditer(text), longest=True):
        if chunk is None:
            continue
        line, counted = line + text.count("\n", counted, chunk.start()), chunk.start()
        if before and _is_code(chunk[0], before[0]):
            yield part("code", marked(dedent(chunk[0]), line))
        elif after and _is_heading(chunk[0].strip(), before[0] if before else "", after[0]):
            yield part("heading", marked(chunk[0], line), LOWEST_LEVEL)
        else:
            yield from _blocks(chunk[0].rstrip().split("\n"), line)


def _blocks(lines: list[str], number: int) -> Iterator[Part]:
    if len(lines) > 2 and _RULE.fullmatch(lines[0]) and _RULE.fullmatch(lines[2]):
        lines, number = lines[1:], number + 1
    if len(lines) > 1 and (rule := _RULE.fullmatch(lines[1])) and could_be_heading(lines[0]):
        yield part("heading", marked(lines[0], number), 1 if rule[1] == "=" else 2)
        lines, number = lines[2:], number + 2
    for block in split_when(lines, _ends_block):
        text = "\n".join(block).lstrip()
        if bullet := BULLET.match(text):
            yield part("item", marked(text[bullet.end() :], number))
        elif not _RULE.fullmatch(text):
            yield part("item" if NUMBERING.match(text) else "paragraph", marked(text, number))
        number += len(block)


def _ends_block(line: str, following: str) -> bool:
    """As opposed to a line that was wrapped."""
    hangs = BULLET.match(line.lstrip()) and _indent(following) > _indent(line)
    line, following = line.rstrip(), following.strip()
    if BULLET.match(following) or _RULE.fullmatch(line) or _RULE.fullmatch(following):
        return True
    if NUMBERING.match(following) and (NUMBERING.match(line.lstrip()) or line[-1] in ".:;"):
        return True
    first_word = following.partition(" ")[0]
    if hangs or (first_word[0].islower() and not first_word.endswith(":")):
        return False
    return len(line) + len(first_word) < NARROWEST_WRAP or len(line) > WIDEST_WRAP


def _is_code(chunk: str, before: str) -> bool:
    """Announced by a colon, indented further, and neither a list nor a sentence."""
    text = chunk.strip()
    is_prose = BULLET.match(text) or NUMBERING.match(text) or text.endswith(".")
    last_line = before.rstrip().rpartition("\n")[2]
    return last_line.endswith(":") and _indent(chunk) > _indent(last_line) and not is_prose


def _is_heading(text: str, before: str, after: str) -> bool:
    """A question in a FAQ; or such as "2. Installing", unless it is one of a list."""
    if _QUESTION.fullmatch(text):
        return True
    others = [after] if _RULE.fullmatch(before.rstrip().rpartition("\n")[2]) else [before, after]
    in_list = any(NUMBERING.match(other.lstrip()) for other in others)
    is_numbered = text[0].isdigit() and NUMBERING.match(text) is not None
    return is_numbered and "\n" not in text and could_be_heading(text) and not in_list


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
