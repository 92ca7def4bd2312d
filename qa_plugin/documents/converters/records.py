"""JSON Lines and SQuAD files, in which each record is a small document."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath, check_text
from qa_plugin.formats.records import expect, first_of, id_of
from qa_plugin.formats.squad import json_records

_LINE = re.compile(r", line (\d+)$")


class Record(NamedTuple):
    text: str
    title: str
    name: str | None  # its id, or else its title
    line: int | None


def records_in(path: StrPath) -> Iterator[Record]:
    """Each text once: files of questions repeat their passages."""
    seen: set[tuple[str, str]] = set()
    for entry in json_records(path):
        record = entry.read()
        text = first_of(record, "text", "context", "passage")
        if text is None and not seen:
            raise InputError('it is JSON, but not records with a "text", "context" or "passage"')
        with located(entry.location):
            text = expect(text, str, '"text"')
            name = first_of({**record, "id": id_of(record)}, "id", "_id", "title")
            title = str(record.get("title") or "").replace("_", " ")
            check_text(f"{name}{title}")
        if (title, text) not in seen:
            seen.add((title, text))
            line = _LINE.search(entry.location)
            yield Record(
                text, title, None if name is None else str(name), int(line[1]) if line else None
            )
