"""The homework's format: passage, question and token ranges, separated by tabs."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from sys import intern
from typing import NamedTuple

from qa_plugin.core.alignment import CONTINUED, Alignment, Span
from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath, check_line, unchecked_lines
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example, Passage, check_sizes
from qa_plugin.formats.entries import Entry
from qa_plugin.formats.sheet import is_sheet
from qa_plugin.formats.squad import squad_entries

_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# What headers call each column, the surest names first.
_PASSAGE_NAMES = "(context|passage)s?", "(text|paragraph|document|article|content|body)s?"
_QUESTION_NAMES = "questions?", "quer(y|ies)"
_RANGE_NAMES = ("[a-z_ ]*(answer|range|span|label|gold)[a-z_ ]*",)


def tab_entries(path: StrPath, *, gold: bool = True) -> Iterator[Entry[Example]]:
    """A question's id is its line's number. A CSV file is a spreadsheet of plain text."""
    if is_sheet(path, (".csv",)):
        yield from squad_entries(path, gold=gold)
        return
    parser = TabParser(gold=gold)
    for number, (location, line) in enumerate(unchecked_lines(path), 1):
        if entry := parser.entry(location, line, number):
            yield entry


class _Columns(NamedTuple):
    """Where each part stands in a row. A header may leave the first two unknown."""

    passage: int | None = 0
    question: int | None = 1
    ranges: int = 2
    width: int = 3


_NO_HEADER = _Columns()


class TabParser:
    """Parses the lines of one file. A header row may reorder the columns or add others."""

    def __init__(self, *, gold: bool) -> None:
        self._gold, self._columns, self._at_top = gold, _NO_HEADER, True

    def entry(self, location: str, line: str, number: int | None = None) -> Entry[Example] | None:
        """None for an empty row or a header."""
        fields = _unquoted([field.strip() for field in line.split("\t")])
        while fields and not fields[-1].strip():
            fields.pop()
        if not fields:
            return None
        at_top, self._at_top = self._at_top, False
        named = [_column(names, fields) for names in (_PASSAGE_NAMES, _QUESTION_NAMES)]
        if None not in named or (at_top and len(fields) > 1 and named != [None, None]):
            self._columns = _from_header(fields, *named)
            return None
        return Entry(location, partial(self._parse, line, fields, self._columns, number), number)

    def _parse(self, line: str, row: list[str], columns: _Columns, number: int | None) -> Example:
        check_line(line)
        if columns.passage is None or columns.question is None:
            raise InputError('the header row must name the columns "passage" and "question"')
        if not 2 <= len(row) <= columns.width:
            hint = "; JSON needs the qa_squad reader" if line.lstrip()[0] in "{[" else ""
            raise InputError(
                f"expected tab-separated passage, question, ranges, not {len(row)} fields{hint}"
            )
        wanted = columns.passage, columns.question, columns.ranges
        passage, question, ranges = (row[i].strip() if i < len(row) else "" for i in wanted)
        # Words where the ranges belong mean a stray tab, which has shifted the columns.
        shifted = columns is _NO_HEADER and any(map(str.isalpha, ranges))
        return _example(passage, question, ranges if self._gold or shifted else "", number)


def _from_header(header: list[str], passage: int | None, question: int | None) -> _Columns:
    ranges = _column(_RANGE_NAMES, header)
    if ranges is None:  # under a name of the user's own, if only one column is left for them
        left = set(range(len(header))) - {passage, question, _column(("id",), header)}
        ranges = left.pop() if len(left) == 1 else len(header)
    return _Columns(passage, question, ranges, max(3, len(header)))


def _column(names: tuple[str, ...], header: list[str]) -> int | None:
    for name in names:
        for index, cell in enumerate(header):
            if re.fullmatch(rf"\W*{name}\W*", cell, re.IGNORECASE):
                return index
    return None


def _example(pieces: str, question_pieces: str, ranges: str, identifier: int | None) -> Example:
    check_sizes(question_pieces, len(pieces))  # before the work of splitting them
    if not pieces:
        raise InputError("the passage is empty")
    if not _RANGE.sub("", question_pieces).strip():  # ranges there mean a missing column
        raise InputError("the question is empty")
    passage, aligned = _passage(pieces)
    question = Alignment.of_pieces(question_pieces.split())
    gold = tuple(_answer(text, aligned) for text in ranges.split())
    return Example(
        question.text, (passage,), gold or None, identifier, question_tokens=tuple(question.words)
    )


def format_tab_line(example: TokenizedExample) -> str:
    """As the course's own files space it."""
    pieces = example.words()
    spans = dict.fromkeys(_whole_words(pieces, *span) for span in example.gold_spans)
    ranges = " ".join(f"{start}-{end}" for start, end in spans)
    line = f"{' '.join(pieces)} \t {' '.join(example.question)}"
    return f"{line} \t{ranges}" if ranges else line


def _whole_words(pieces: list[str], start: int, end: int) -> Span:
    """The course's ranges never cut a word, even where SQuAD's answer does."""
    while start and pieces[start - 1].endswith(CONTINUED):
        start -= 1
    while end < len(pieces) and pieces[end - 1].endswith(CONTINUED):
        end += 1
    return start, end


def _unquoted(fields: list[str]) -> list[str]:
    """Undo a spreadsheet's quoting. A quotation mark that is a token has a space after it."""
    quoted = [bool(_QUOTED.fullmatch(field)) for field in fields]
    return [
        field[1:-1].replace('""', '"')
        if is_quoted and (all(quoted) or '""' in field or field[1] != " ")
        else field
        for field, is_quoted in zip(fields, quoted, strict=True)
    ]


@lru_cache(maxsize=1)  # a passage is repeated on the lines of all its questions
def _passage(field: str) -> tuple[Passage, Alignment]:
    pieces = tuple(map(intern, field.split()))
    aligned = Alignment.of_pieces(pieces)
    return Passage(aligned.text, tokens=pieces), aligned


def _answer(text: str, passage: Alignment) -> Answer:
    match = _RANGE.fullmatch(text)
    if not match:
        raise InputError(f"{text[:40]!r} is not a token range such as 3-5")
    start, end = map(int, match.groups())
    if start >= end:
        raise InputError(f"the range {text} is reversed or empty; its end is exclusive")
    if end > len(passage):
        raise InputError(f"the range {text} is outside the passage's {len(passage)} tokens")
    first, last = passage.to_characters(start, end)
    return Answer(passage.text[first:last], first, last)
