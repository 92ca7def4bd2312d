"""Questions whose answer is no span of a passage: of a database, among choices, about an image."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Optional

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath, is_url
from qa_plugin.core.types import MAX_QUESTION_CHARACTERS, check_limit
from qa_plugin.formats import records
from qa_plugin.formats.entries import Entry
from qa_plugin.formats.records import Record
from qa_plugin.formats.sheet import is_sheet, sheet_records
from qa_plugin.formats.squad import json_records


class Key(NamedTuple):
    """One key of a request. `limit` is its largest value or length."""

    kind: type
    meaning: str
    limit: Optional[int] = None


QUESTION_KEY = {"question": Key(str, "The question", MAX_QUESTION_CHARACTERS)}


class Task(NamedTuple):
    """
    One such kind of question, as files, the Python API and the server meet it.

    `parse(record, folder)` gives a dataclass with at least `question`, `id` and `gold`, which is
    None. A path in the record starts from `folder`; with None, as in the server, it is refused.
    """

    page: str  # the server's, in `pages/`
    keys: dict[str, Key]
    sample: Record  # a request, for the server's description
    answer: Any  # the TypedDict of an entry of the n-best
    parse: Callable[[Record, Optional[Path]], Any]
    gold: Callable[[Record, Any], Any]  # of a record and its example; None if it is unlabelled
    gold_columns: tuple[str, ...] = ()  # of a spreadsheet, beside the answers

    def entries(self, path: StrPath, *, gold: bool = True) -> Iterator[Entry[Any]]:
        """Of JSON, JSON Lines or a spreadsheet. A question without an id gets its number."""
        rows = self.sheet(path) if is_sheet(path) else json_records(path)
        for number, row in enumerate(rows, 1):
            entry = row.then(partial(self._example, folder_of(path), number, gold))
            yield replace(entry, id=_id_of(row))

    def sheet(self, path: StrPath) -> Iterator[Entry[Record]]:
        return sheet_records(path, with_context=False, more=[*self.keys, *self.gold_columns])

    def _example(self, folder: Optional[Path], number: int, gold: bool, record: Record) -> Any:
        example = self.parse(record, folder)
        return replace(
            example,
            id=number if example.id is None else example.id,
            gold=self.gold(record, example) if gold else None,
        )


def folder_of(path: StrPath) -> Optional[Path]:
    """Where the paths in a file start. One from elsewhere may name no file of ours."""
    return None if is_url(path) else Path(path).expanduser().parent


def question_of(record: Record) -> str:
    question = records.get(record, "question", str).strip()
    if not question:
        raise InputError("the question is empty")
    check_limit("the question", len(question), MAX_QUESTION_CHARACTERS)
    return question


def answers_of(record: Record) -> Optional[tuple[str, ...]]:
    """The texts under `answers`, where numbers may stand without quotes."""
    if records.is_list(answers := record.get("answers")):
        record = {"answers": [str(a) if type(a) in (int, float) else a for a in answers or ()]}
    gold = records.gold_of(record, ())
    return None if gold is None else tuple(answer.text.strip() for answer in gold)


def _id_of(row: Entry[Record]) -> str | int | None:
    try:
        return records.id_if_any(row.parse())
    except InputError:
        return None
