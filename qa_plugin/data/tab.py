"""The homework's format: passage, question and token ranges, separated by tabs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from sys import intern

from allennlp.data import DatasetReader

from qa_plugin.core.alignment import CONTINUED, Alignment, Span
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example, Passage
from qa_plugin.data.files import Path, numbered_lines
from qa_plugin.data.reader import QaReader

_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_BLANK = re.compile(r'\s*(""\s+)+""\s*|\s*')
_HEADER = re.compile(r"\W*(context|passage)s?\W*\t\W*questions?\W*(\t[\D]*)?", re.IGNORECASE)


@DatasetReader.register("qa_tab")
class TabReader(QaReader):
    def examples(self, path: Path) -> Iterator[Example]:
        labelled = None
        for number, (place, line) in enumerate(numbered_lines(path), 1):
            if not holds_question(line):
                continue
            with located(place):
                example = parse_tab_line(line, number)
                if labelled is None:
                    labelled = example.gold is not None
                if labelled != (example.gold is not None):
                    raise InputError("some lines have answer ranges and some do not")
            yield example


def holds_question(line: str) -> bool:
    """False for a blank line or a header row."""
    return not _BLANK.fullmatch(line) and not _HEADER.fullmatch(line.strip())


def parse_tab_line(line: str, identifier: int | None = None) -> Example:
    fields = _unquoted([field.strip() for field in line.split("\t")])
    while fields and not fields[-1].strip():
        fields.pop()
    if len(fields) not in (2, 3):
        hint = "; JSON needs the qa_squad reader" if line.lstrip().startswith(("{", "[")) else ""
        raise InputError(
            f"expected passage, question and ranges between tabs, not {len(fields)} fields{hint}"
        )
    for name, field in zip(("passage", "question"), fields, strict=False):
        if not field.strip():
            raise InputError(f"the {name} is empty")
    passage, aligned = _passage(fields[0])
    question = Alignment.of_pieces(fields[1].split())
    gold = tuple(_answer(text, aligned) for text in fields[2].split()) if fields[2:] else None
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
