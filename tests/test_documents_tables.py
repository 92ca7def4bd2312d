"""Rows, read with their column names."""

import csv
import io

import pytest

from tests.documents import (
    blocks,
    read_fixture,  # noqa: F401
    source_of,
    texts,
)

pytestmark = pytest.mark.classic


@pytest.mark.parametrize(
    "rows, expected",
    [
        (
            "<tr><th rowspan=2>Day<th colspan=2>Fare<tr><th>adult<th>child"
            "<tr><td>Mon<td rowspan=2>3<td>1<tr><td>Tue<td>2<tr><td>Wed<td><td>0",
            [
                "Day: Mon; Fare adult: 3; Fare child: 1",
                "Day: Tue; Fare adult: 3; Fare child: 2",
                "Day: Wed; Fare child: 0",
            ],
        ),
        (
            "<tr><th>Built<td>1964<tr><th>Decks<td><ul><li>upper<li>lower</ul>",
            ["Built: 1964", "Decks: upper, lower"],
        ),
        ("<tr><td>A<td>B<td>C<tr><td>1<td>2<td>3", ["A: 1; B: 2; C: 3"]),
        ("<tr><td>Menu<td><h2>News</h2><p>One.<p>Two.", ["Menu", "One.", "Two."]),
    ],
)
def test_a_row_is_read_with_its_column_names(read, rows, expected):
    assert texts(read("a.html", f"<table>{rows}</table>")) == expected


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", [[], [["Stock list"], []], [["Checked", "in May", ""]]])
def test_csv_as_spreadsheets_save_it(read, delimiter, above):
    file = io.StringIO()
    rows = [["Tool", "Note", "Fee"], ["Saw", "sharp,\nnew", "1,5"], ["", "", ""], ["Axe", "", "2"]]
    csv.writer(file, delimiter=delimiter).writerows(above + rows)
    passages = read("a.csv", "\ufeff" + file.getvalue())
    assert [text for kind, text in blocks(passages) if kind == "row"] == [
        "Tool: Saw; Note: sharp, new; Fee: 1,5",
        "Tool: Axe; Fee: 2",
    ]
    assert source_of("Axe", passages) == f"a.csv, line {len(above) + 5}"


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Tool\nSaw\nAxe, small\n", ["Tool: Saw", "Tool: Axe, small"]),
        (",Tool,Bin\nold,Saw,top\n", ["old; Tool: Saw; Bin: top"]),
        ("Tool,Bin,\nSaw,top,2\nAxe,low,3\n", ["Tool: Saw; Bin: top; 2", "Tool: Axe; Bin: low; 3"]),
        ("sep=;\nTool;Fee\nSaw;1,5\n", ["Tool: Saw; Fee: 1,5"]),
    ],
)
def test_csv_of_an_odd_shape(read, text, expected):
    assert texts(read("a.csv", text)) == expected
