"""What `predict`, the server and the Python API take: a question, and what to say of it."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Optional

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import DECODING, open_text
from qa_plugin.core.types import (
    MAX_CANDIDATES,
    MAX_PASSAGES,
    Example,
    check_limit,
)
from qa_plugin.formats import records
from qa_plugin.formats.entries import Entry, faulty
from qa_plugin.formats.records import PASSAGE_KEYS, expect, parse_json
from qa_plugin.formats.sheet import is_sheet, sheet_records
from qa_plugin.formats.tab import TabParser
from qa_plugin.formats.tasks import QUESTION_KEY, Key, Task, folder_of

MAX_TOP_K = 1_000
MAX_LINE_CHARACTERS = 32_000_000  # the longest passage fits, even as \u escapes
MAX_JSON_BESIDE_TEXTS = 1_000_000  # characters; as empty lists, each would take 50 bytes
STANDARD_INPUT = "-"

_OPENS_AS_JSON = re.compile(r'\s*\{\s*"[^\s"][^"]*"\s*:')  # tokens would have a space after the "


EXAMPLE_KEYS = {
    **QUESTION_KEY,
    "passage": Key(str, "The text to read; without one, the index is searched"),
    "context": Key(str, "Another name for `passage`"),
    "passages": Key(list, "Several texts under one ranking", MAX_PASSAGES),
    "candidates": Key(list, "The only possible answers", MAX_CANDIDATES),
}
OPTION_KEYS = {
    "top_k": Key(int, "The length of `answers`", MAX_TOP_K),
    "per_token": Key(bool, "Add `tokens`, `start_probs` and `end_probs`"),
    "explain": Key(bool, "Add `explanation`"),
}


@dataclass(frozen=True)
class Request:
    """With `search`, the example has no passages yet, and an index is to find them."""

    example: Any  # an `Example`, or its sibling of another task
    top_k: Optional[int] = None
    per_token: bool = False
    explain: bool = False
    search: bool = False
    chose_candidates: bool = False  # the caller did, and not a cloze file's reader


def parse_request(
    value: Any, task: Optional[Task] = None, folder: Optional[Path] = None
) -> Request:
    """
    From a JSON object with the keys of the two tables above, or with those of another `task`.
    It may name a file only if there is a `folder` to start from.
    """
    record = expect(value, dict, "the input")
    options: dict[str, Any] = {}
    for name, key in OPTION_KEYS.items():
        if record.get(name) is not None:
            options[name] = records.get(record, name, key.kind)
            if key.limit and not 1 <= options[name] <= key.limit:
                raise InputError(f'"{name}" must be from 1 to {key.limit:,}')
    if task:
        return Request(task.parse(record, folder), **options)
    search = "question" in record and records.first_of(record, *PASSAGE_KEYS) is None
    example = records.example_of(record, () if search else records.passages_of(record))
    chose = example.candidates is not None
    return Request(example, **options, search=search, chose_candidates=chose)


def request_entry(
    value: Any, location: str = "", task: Optional[Task] = None, folder: Optional[Path] = None
) -> Entry[Request]:
    return Entry(location, partial(parse_request, value, task, folder), records.id_if_any(value))


def request_entries(path: str, task: Optional[Task] = None) -> Iterator[Entry[Request]]:
    """Of a file or of standard input, whose lines are JSON or the tab format; or of a CSV."""
    folder = folder_of(path)
    if is_sheet(path) if task else is_sheet(path, (".csv",)):
        rows = task.sheet(path) if task else sheet_records(path, with_context=False)
        yield from (row.then(partial(parse_request, task=task, folder=folder)) for row in rows)
        return
    if path == STANDARD_INPUT:
        sys.stdin.reconfigure(**DECODING)  # type: ignore[union-attr]
    with nullcontext(sys.stdin) if path == STANDARD_INPUT else open_text(path) as file:
        tab, read_line = TabParser(gold=False), partial(file.readline, MAX_LINE_CHARACTERS + 1)
        for number, line in enumerate(iter(read_line, ""), 1):
            location = f"{path}, line {number}"
            if len(line) > MAX_LINE_CHARACTERS:
                yield faulty(
                    location, InputError(f"it has over {MAX_LINE_CHARACTERS:,} characters")
                )
                while line and not line.endswith("\n"):
                    line = read_line()
            elif line.strip() and (entry := line_entry(line, location, tab, task, folder)):
                yield entry


def line_entry(
    line: str,
    location: str,
    tab: TabParser,
    task: Optional[Task] = None,
    folder: Optional[Path] = None,
) -> Optional[Entry[Request]]:
    """None for a header or an empty row."""
    try:
        if len(line) > MAX_JSON_BESIDE_TEXTS:
            check_limit("beside its texts, the JSON", _beside_texts(line), MAX_JSON_BESIDE_TEXTS)
        return request_entry(parse_json(line), location, task, folder)
    except InputError as error:
        if task or "\t" not in line.strip() or _OPENS_AS_JSON.match(line):
            return faulty(location, error)
    entry = tab.entry(location, line)
    return entry.then(Request) if entry else None


def _beside_texts(line: str) -> int:
    unescaped = line.replace("\\\\", "").replace('\\"', "")
    return sum(map(len, unescaped.split('"', MAX_JSON_BESIDE_TEXTS)[::2]))


def as_requests(entries: Iterable[Entry[Example]]) -> Iterator[Entry[Request]]:
    return (entry.then(Request) for entry in entries)
