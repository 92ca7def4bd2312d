"""The homework's format: passage, question and token ranges, separated by tabs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from sys import intern

from allennlp.data import DatasetReader

from qa_plugin.core.alignment import CONTINUED, Alignment, Span
from qa_plugin.core.errors import InputError, located, one_record
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example, Passage, check_sizes
from qa_plugin.data.files import Path, numbered_lines
from qa_plugin.data.reader import QaReader, consistently_labelled

_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_COLUMN_NAMES = (
    "(context|passage)s?",
    "questions?",
    "[a-z_ ]*(answer|range|span|label|gold)[a-z_ ]*",
)


@DatasetReader.register("qa_tab")
class TabReader(QaReader):
    def examples(self, path: Path) -> Iterator[Example]:
        return consistently_labelled(self._placed(path))

    def _placed(self, path: Path) -> Iterator[tuple[str, Example]]:
        parser = TabParser()
        for number, (place, line) in enumerate(numbered_lines(path), 1):
            with one_record(), located(place):
                if example := parser.parse(line, number):
                    yield place, example


class TabParser:
    """Parses the lines of one file. A header row may reorder the columns or add others."""

    def __init__(self) -> None:
        self._columns = 0, 1, 2
        self._width = 3

    def parse(self, line: str, identifier: int | None = None) -> Example | None:
        """None for an empty row or a header."""
        fields = _unquoted([field.strip() for field in line.split("\t")])
        while fields and not fields[-1].strip():
            fields.pop()
        if not fields:
            return None
        if all(_column(name, fields) is not None for name in _COLUMN_NAMES[:2]):
            self._read_header(fields)
            return None
        if not 2 <= len(fields) <= self._width:
            hint = "; JSON needs the qa_squad reader" if line.lstrip()[0] in "{[" else ""
            raise InputError(
                f"expected tab-separated passage, question, ranges, not {len(fields)} fields{hint}"
            )
        passage, question, ranges = (
            fields[i].strip() if i < len(fields) else "" for i in self._columns
        )
        return _example(passage, question, ranges, identifier)

    def _read_header(self, names: list[str]) -> None:
        passage, question, ranges = (_column(name, names) for name in _COLUMN_NAMES)
        assert passage is not None and question is not None
        if ranges is None:  # under a name of the user's own, if only one column is left for them
            left = set(range(len(names))) - {passage, question, _column("id", names)}
            ranges = left.pop() if len(left) == 1 else len(names)
        self._columns, self._width = (passage, question, ranges), max(3, len(names))


def _column(name: str, header: list[str]) -> int | None:
    named = (
        i for i, cell in enumerate(header) if re.fullmatch(rf"\W*{name}\W*", cell, re.IGNORECASE)
    )
    return next(named, None)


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
