"""A TSV file of facts: a subject, a relation and an object on each line."""

import re
from collections.abc import Iterator

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath, numbered_lines

# What a header may call each column, and where that belongs.
_COLUMNS = {"subject": 0, "head": 0, "relation": 1, "predicate": 1, "object": 2, "tail": 2}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')  # as spreadsheets and R save a cell


def triples_in(path: StrPath) -> Iterator[list[str]]:
    order = [0, 1, 2]
    for location, line in numbered_lines(path):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.replace("\xa0", " ").rstrip().split("\t")]
        if '"' in line:
            cells = list(map(_unquoted, cells))
        if len(cells) != 3 or not all(cells):
            raise InputError(
                f"{location}: it must have a subject, a relation and an object, with tabs between"
            )
        named = [_COLUMNS.get(cell.lower()) for cell in cells]
        if set(named) == {0, 1, 2}:
            order = list(map(named.index, range(3)))
        else:
            yield [cells[index] for index in order]


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell
