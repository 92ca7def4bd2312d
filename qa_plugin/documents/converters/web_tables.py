"""An HTML table's rows, each worded with its column names."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from more_itertools import unique_justseen
from selectolax.lexbor import LexborNode as Node

from qa_plugin.documents.converters.parts import visible
from qa_plugin.documents.converters.tables import row_text

WIDEST_SPAN = 100
TALLEST_HEADER = 3
LONGEST_NAME = 80  # of a column that is not marked as one
LONGEST_CELL = 1500  # a longer one lays out a page


class Cell(NamedTuple):
    text: str
    node: Node


def rows_of(table: Node, text_of: Callable[[Node], str]) -> Iterator[str | Node]:
    """The text of each row. A caption, or a row that only lays out a page, comes as it is."""
    yield from _children(table, "caption")
    groups = _children(table, "thead", "tbody", "tfoot")
    rows = [row for group in groups for row in _children(group, "tr")]
    header: list[list[Cell]] = []
    names: list[str] = []
    above: dict[int, tuple[Cell, int]] = {}
    is_first = True
    for row in rows:
        if table.attrs.get("role") == "presentation" or _is_layout(row):
            yield row
            continue
        cells = _cells(row, above, text_of)
        distinct = list(unique_justseen(cells, key=lambda cell: cell.node.mem_id))
        if not any(cell.text for cell in cells):
            continue
        if len(distinct) == 1:
            yield row
            continue
        if (
            row is not rows[-1]
            and len(header) < TALLEST_HEADER
            and _names_columns(distinct, is_first)
        ):
            header.append(cells)
            names = _names(header)
        else:
            header = []
            yield _worded(cells, names)
        is_first = False


def _children(node: Node, *tags: str) -> list[Node]:
    return [child for child in node.iter() if child.tag in tags]


def _is_layout(row: Node) -> bool:
    if row.css_first("table, h1, h2, h3"):
        return True
    return any(len(visible(cell.text())) > LONGEST_CELL for cell in row.iter())


def _cells(
    row: Node, above: dict[int, tuple[Cell, int]], text_of: Callable[[Node], str]
) -> list[Cell]:
    """One for each column. `above` has those that reach down from earlier rows, and how far."""
    cells: list[Cell] = []

    def fill_from_above() -> None:
        while len(cells) in above:
            cell, rows_left = above.pop(len(cells))
            if rows_left > 1:
                above[len(cells)] = cell, rows_left - 1
            cells.append(cell)

    for node in _children(row, "td", "th"):
        fill_from_above()
        cell = Cell(text_of(node), node)
        may_span = len(cells) < WIDEST_SPAN
        columns, rows = (_span(node, name) if may_span else 1 for name in ("colspan", "rowspan"))
        repeated = Cell(visible(cell.text), node)  # without the marks of an earlier line
        for _ in range(columns):
            if rows > 1:
                above[len(cells)] = repeated, rows - 1
            cells.append(cell)
    fill_from_above()
    return cells


def _span(cell: Node, attribute: str) -> int:
    span = (cell.attrs.get(attribute) or "").strip()
    return min(max(int(span), 1), WIDEST_SPAN) if span.isdecimal() else 1


def _names_columns(cells: list[Cell], is_first: bool) -> bool:
    """Word seldom marks the header, so a first row may be one by its looks."""
    filled = [cell for cell in cells if cell.text]
    if len(filled) > 1 and all(cell.node.tag == "th" for cell in filled):
        return True
    texts = [visible(cell.text) for cell in filled]
    if not is_first or max(map(len, texts)) > LONGEST_NAME:
        return False
    if all(cell.node.tag == "th" or cell.node.css_first("b, strong") for cell in filled):
        return len(filled) > 1 or not cells[0].text
    is_plain = all(cell.node.tag == "td" for cell in filled)
    return is_plain and len(cells) > 2 and not any(text[0].isdigit() for text in texts)


def _names(header: list[list[Cell]]) -> list[str]:
    """Stacked names are read downwards: "Price" over "Adult" is "Price Adult"."""
    columns = range(max(map(len, header)))
    stacks = ([visible(row[i].text) for row in header if i < len(row)] for i in columns)
    return [" ".join(unique_justseen(stack)).strip(": ") for stack in stacks]


def _worded(cells: list[Cell], names: list[str]) -> str:
    texts = [
        "" if i and cell.node is cells[i - 1].node else cell.text for i, cell in enumerate(cells)
    ]
    filled = [text for text in texts if text]
    if not names and len(filled) == 2:  # a label and its value
        return f"{filled[0].rstrip(':')}: {filled[1]}"
    return row_text(names, texts)
