"""Spreadsheets of questions, as CSV or TSV under a row that names the columns."""

import csv
import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from more_itertools import rstrip

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath, check_line, open_text, uncompressed
from qa_plugin.formats.entries import Entry
from qa_plugin.formats.records import Record

SEPARATORS = ",", ";", "\t"  # Excel takes the semicolon where the comma is the decimal mark
# What a column may be called, once in lower case and without spaces or punctuation.
NAMES = {
    "question": r"questions?(text)?",
    "context": r"(context|passage|paragraph)s?",
    "answers": r"answers?(text)?\d*",
    "answer_start": r"answers?start",
    "id": r"(q|question)?id",
}
# Those of other tasks, for whose keys they count.
TASK_NAMES = {
    "choices": r"(choice|option)s?([a-z]|\d*)|[a-h]",
    "image": r"(image|photo|picture)(path|file)?(name)?",
    "query": r"query|sql(query)?",
}
_SEVERAL = "answers", "choices"  # these may have a column for each
_LINES_ABOVE_HEADER = 20
_LARGEST_FIELD = 2**31 - 1
_PYTHON_OR_JSON = re.compile(r"""\{["']text["']:|\[(\]$|["'{])""")


class _Header(NamedTuple):
    line: int  # counted from 0
    separator: str
    columns: dict[str, list[int]]
    width: int


def is_sheet(path: StrPath, suffixes: tuple[str, ...] = (".csv", ".tsv")) -> bool:
    return uncompressed(path).name.lower().endswith(suffixes)


def sheet_records(
    path: StrPath, *, with_context: bool, more: Collection[str] = ()
) -> Iterator[Entry[Record]]:
    """Each row as a flat SQuAD record, with `more` keys. Its location is its first line."""
    names = NAMES | {name: pattern for name, pattern in TASK_NAMES.items() if name in more}
    with open_text(path) as file:
        lines = list(file)
    with located(path):
        header = _header(lines, names, {"question", "context"} if with_context else {"question"})
    try:
        rows = _rows(path, lines, header, csv.QUOTE_MINIMAL)
    except InputError:
        # Programs often join cells with tabs and leave their quotes be. Each line is then a row.
        widths = {line.count("\t") + 1 for line in lines[header.line :] if line.strip()}
        if header.separator != "\t" or widths != {header.width}:
            raise
        rows = _rows(path, lines, header, csv.QUOTE_NONE)
    for location, cells in rows:
        if any(map(str.strip, cells)) and _columns(cells, names) != header.columns:
            yield Entry(location, partial(_record, cells, header))


def _header(lines: list[str], names: dict[str, str], needed: set[str]) -> _Header:
    """Of the first lines, the one that names most columns. A title may stand above it."""
    check_line("".join(lines[:1]))
    ways = (
        _Header(number, separator, _columns(cells, names), len(cells))
        for number, line in enumerate(lines[:_LINES_ABOVE_HEADER] or [""])
        for separator in SEPARATORS
        for cells in [line.split(separator)]
    )
    header = max(ways, key=lambda way: len(way.columns))
    if missing := needed - header.columns.keys():
        raise InputError(
            f"no column is named {max(missing)!r}; the first row must name the columns: "
            f"question, {', '.join(names.keys() & TASK_NAMES) or 'context'} and answer"
        )
    if twice := [name for name, own in header.columns.items() if own[1:] and name not in _SEVERAL]:
        raise InputError(f"two columns could be the {twice[0]}")
    if "choices" in names.keys() - header.columns.keys():
        _refuse_unnamed_choices(lines[header.line].split(header.separator), header)
    return header


def _refuse_unnamed_choices(cells: list[str], header: _Header) -> None:
    """Left unread, they would turn every question into one of yes or no."""
    known = {index for own in header.columns.values() for index in own}
    others = [
        name for i, cell in enumerate(cells) if i not in known and (name := cell.strip('" \n'))
    ]
    if others[1:]:
        raise InputError(
            f"the columns {others[0]!r} and {others[1]!r} could be choices. If they are, name them "
            "A, B and so on; for questions of yes or no, add an empty column named A"
        )


def _columns(cells: list[str], names: dict[str, str]) -> dict[str, list[int]]:
    plain = [re.sub(r"[\W_]", "", cell[:40].lower()) for cell in cells]
    found = {
        name: [index for index, cell in enumerate(plain) if re.fullmatch(pattern, cell)]
        for name, pattern in names.items()
    }
    if "choices" in found:  # the answer "B" means the column of that name, wherever it stands
        found["choices"].sort(key=lambda index: (len(plain[index]), plain[index]))
    return {name: indices for name, indices in found.items() if indices}


def _rows(
    path: StrPath, lines: list[str], header: _Header, quoting: Any
) -> list[tuple[str, list[str]]]:
    body, rows, first = lines[header.line + 1 :], [], header.line + 2
    reader = csv.reader(
        body, delimiter=header.separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    limit = csv.field_size_limit(_LARGEST_FIELD)  # it is the whole process's, so it is put back
    location = f"{path}, line {first}"
    try:
        for cells in reader:
            rows.append((location, cells))
            location = f"{path}, line {first + reader.line_num}"
    except csv.Error as error:
        raise InputError(f"{location}: a cell's quotes do not pair up ({error})") from None
    finally:
        csv.field_size_limit(limit)
    return rows


def _record(cells: list[str], header: _Header) -> Record:
    check_line("".join(cells))
    if any(map(str.strip, cells[header.width :])):
        raise InputError(
            f"it has {len(cells)} cells under {header.width} columns; "
            f"a cell that holds {header.separator!r} must be in quotes"
        )
    if len(cells) <= header.columns.get("context", [0])[0]:
        raise InputError("it ends before its context; a cell with a line break must be in quotes")
    cells = cells + [""] * header.width  # Excel can leave out empty cells at the end
    record: Record = {name: cells[own[0]] for name, own in header.columns.items()}
    record["id"] = record.get("id", "").strip() or None
    if "choices" in record:
        # Only the last may be left empty: dropping another would shift the letters after it.
        choices = (cells[index].strip() for index in header.columns["choices"])
        record["choices"] = list(rstrip(choices, lambda choice: not choice))
    if "answers" in record:
        texts = [text for index in header.columns["answers"] if (text := cells[index].strip())]
        if any(
            _PYTHON_OR_JSON.match(text) and text not in record.get("context", "") for text in texts
        ):
            raise InputError("the answer's cell must hold only its text, or nothing")
        start = re.fullmatch(r"(\d{1,9})(\.0)?", record.get("answer_start", "").strip())
        record["answers"] = [{"text": t, "answer_start": start and int(start[1])} for t in texts]
    return record
