"""CSV and TSV files, and how a row of any table is worded."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from operator import not_
from statistics import median_low

from more_itertools import rstrip

from qa_plugin.core.errors import InputError
from qa_plugin.documents.converters.parts import Document, Part, document, marked, part, visible

_ROWS_JUDGED = 50
_EXCEL_HINT = re.compile(r"\Asep=.$", re.MULTILINE)


def row_text(names: Sequence[str], cells: Sequence[str]) -> str:
    """Such as "Room: Loft; Seats: 12", which can be understood without the rest of its table."""
    named = zip_longest(names[: len(cells)], cells, fillvalue="")
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if visible(cell))


def convert(text: str) -> Document:
    text = _EXCEL_HINT.sub("", text)
    delimiter = max("\t;,|", key=lambda each: _shape(text, each))
    return document(_parts(text, delimiter))


def _parts(text: str, delimiter: str) -> Iterator[Part]:
    rows = _rows(text, delimiter)
    head = list(islice(rows, _ROWS_JUDGED))
    first = _row_of_names([[visible(cell) for cell in row] for row in head])
    has_names = len(head) > first + 1
    for row in head[: first if has_names else None]:
        yield part("paragraph", row_text([], row))
    if has_names:
        names = [visible(cell) for cell in head[first]]
        for some in (head[first + 1 :], rows):
            yield from (part("row", row_text(names, row)) for row in some)


def _row_of_names(rows: list[list[str]]) -> int:
    """Lines above it, such as a title or "Exported, 3 May", do not reach across the table."""
    reaches = [len(list(rstrip(row, not_))) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    first = next((i for i, count in enumerate(filled) if 2 * count > max(filled)), 0)
    for i, row in enumerate(rows[first:], first):
        if reaches[i] >= median_low(reaches):  # with numbers, it is data under unnamed columns
            return first if any(cell[:1].isdigit() for cell in row) else i
    return first


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """The marked cells of each row that has text."""
    reader, line = _reader(text, delimiter, strict=True), 1
    try:
        for row in reader:
            cells = []
            for cell in row:
                cells.append(marked(cell.strip(), line))
                line += cell.count("\n")
            if any(cells):
                yield cells
            line += 1
    except csv.Error as error:
        raise InputError(f"line {line}: not valid CSV; check its quotes ({error})") from None


def _shape(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows this delimiter splits alike, and into how many cells."""
    rows = islice(_reader(text[:100_000], delimiter, strict=False), _ROWS_JUDGED)
    widths = [len(row) for row in rows if row]
    counts = Counter(width for width in widths if width > 1)
    if 3 * counts.total() <= len(widths):  # it is only punctuation in a table of one column
        return 0, 0
    return max(((count, width) for width, count in counts.items()), default=(0, 0))


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
