"""A TSV file of facts: a subject, a relation and an object on each line."""

import re
from collections.abc import Iterator

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath, numbered_lines

_HEADER = re.compile(r"(subject|head)\t(relation|predicate|property)\t(object|tail|value)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')  # as spreadsheets and R save a cell


def triples_in(path: StrPath) -> Iterator[list[str]]:
    for location, line in numbered_lines(path):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.rstrip().split("\t")]
        if '"' in line:
            cells = list(map(_unquoted, cells))
        if len(cells) != 3 or not all(cells):
            raise InputError(
                f"{location}: it must have a subject, a relation and an object, with tabs between"
            )
        if not _HEADER.fullmatch("\t".join(cells).lower()):
            yield cells


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell
