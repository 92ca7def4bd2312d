"""SQuAD 1.1 and 2.0 JSON, JSON Lines as `datasets` and MRQA write it, and spreadsheets."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from more_itertools import spy

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath, numbered_lines, unchecked_lines
from qa_plugin.core.types import Example, Passage
from qa_plugin.formats import records
from qa_plugin.formats.entries import Entry, expanded
from qa_plugin.formats.records import PASSAGE_KEYS, Record, expect, parse_json
from qa_plugin.formats.sheet import is_sheet, sheet_records

_LINES_JUDGED = 100


def squad_entries(path: StrPath, *, gold: bool = True) -> Iterator[Entry[Example]]:
    """A question without an id gets its number in the file."""
    entries = expanded(question_records(path, with_context=True), partial(_questions, gold=gold))
    for number, entry in enumerate(entries, 1):
        yield entry if entry.id is not None else entry.then(partial(replace, id=number))


def question_records(path: StrPath, *, with_context: bool) -> Iterator[Entry[Record]]:
    return sheet_records(path, with_context=with_context) if is_sheet(path) else json_records(path)


def json_records(path: StrPath) -> Iterator[Entry[Record]]:
    """Each paragraph or flat record, with its article's `title`."""
    return expanded(_json_values(path), _records_in)


def _json_values(path: StrPath) -> Iterator[Entry[Any]]:
    """The JSON value on each line, or the one value that spans the file."""
    filled = ((location, line) for location, line in unchecked_lines(path) if line.strip())
    head, lines = spy(filled, _LINES_JUDGED)
    if len(head) == 1 and head[0][1].lstrip()[0] in "{[":
        head = []  # a whole file on one line would be slow to parse twice
    # By most of its lines, so that a broken first one loses no other.
    whole = [_is_json_alone(line) for _, line in head]
    if not head or whole[0] or 2 * sum(whole) >= len(whole):
        yield from (Entry(location, partial(parse_json, line)) for location, line in lines)
        return
    text = "\n".join(line for _, line in numbered_lines(path))
    if text.lstrip()[0] not in "{[":
        raise InputError(
            f"{head[0][0]}: not JSON; a spreadsheet's name ends in .csv or .tsv, "
            "and other formats need qa_tab or qa_cnn_dailymail"
        )
    with located(path):
        document = parse_json(text)
    yield Entry(str(path), lambda: document)


def _is_json_alone(line: str) -> bool:
    try:
        return isinstance(parse_json(line), dict | list)
    except InputError:
        return False


def _records_in(location: str, value: Any, title: Any = None) -> list[Entry[Record]]:
    if isinstance(value, dict):
        if set(value) == {"header"}:
            return []
        title = value.get("title", title)
        # A record with a text of its own is no wrapper, whatever else it holds.
        has_text = any(key in value for key in ("text", "question", *PASSAGE_KEYS))
        inner = None if has_text else records.first_of(value, "data", "paragraphs")
        value = {**value, "title": title} if inner is None else inner
    if isinstance(value, list):
        return [entry for item in value for entry in _records_in(location, item, title)]
    return [Entry(location, partial(expect, value, dict, "an entry"))]


def _questions(location: str, paragraph: Record, *, gold: bool) -> list[Entry[Example]]:
    if "qas" in paragraph:
        questions, passages = records.get(paragraph, "qas", list), records.passages_of(paragraph)
    else:
        questions, passages = [paragraph], None
    entries = []
    for question in questions:
        name = records.id_if_any(question)
        where = location if name is None else f"{location}, question {name}"
        entries.append(Entry(where, partial(_example, question, passages, gold), name))
    return entries


def _example(question: Any, passages: tuple[Passage, ...] | None, gold: bool) -> Example:
    record = expect(question, dict, "a question")
    passages = records.passages_of(record) if passages is None else passages
    return records.example_of(record, passages, records.gold_of(record, passages) if gold else None)
