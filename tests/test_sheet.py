import csv
import json

import pytest

from qa_plugin import InputError
from qa_plugin.formats.entries import examples_of
from qa_plugin.formats.squad import squad_entries
from qa_plugin.formats.tab import tab_entries
from tests.support import FIXTURES, RELEASED

pytestmark = pytest.mark.classic

ROWS = [
    ["Who rang, then?", '"Ring!" said Ida; so Bo\nrang.', "Bo"],
    ["How many?", "There were 1,200 of them.", "1,200"],
    ["Who sang?", "Zoë slept.", ""],
]


def read(path, parser=squad_entries):
    return [
        [e.question, e.passages[0].text, "".join(e.gold_texts())] for e in examples_of(parser(path))
    ]


@pytest.mark.parametrize("name, separator", [("a.csv", ","), ("A.CSV", ";"), ("a.tsv", "\t")])
@pytest.mark.parametrize("above", [[], [["sep=,"]], [["Our labels", "", ""], []]])
def test_a_sheet_is_read_as_excel_saves_it(tmp_path, name, separator, above):
    table = [["Notes", "Answer text", " Context", "QUESTION"], *(["-", *row[::-1]] for row in ROWS)]
    with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([*above, *table, ["", "", "", ""]])
    assert read(tmp_path / name) == ROWS
    assert list(examples_of(squad_entries(tmp_path / name)))[-1].gold == ()
    if name.lower().endswith(".csv"):
        assert read(tmp_path / name, tab_entries) == ROWS


def test_quotes_that_no_program_escaped_are_text_in_a_tsv(tmp_path):
    (path := tmp_path / "a.tsv").write_text(
        'question\tcontext\tanswer\nWho?\t"Ring" said Bo.\tBo\n'
    )
    assert read(path) == [["Who?", '"Ring" said Bo.', "Bo"]]


def test_ids_offsets_several_answers_and_a_whole_paper(tmp_path):
    paper, limit = "Bo rang. " * 30_000, csv.field_size_limit()
    header = "id,question,context,answer 1,answer 2,answer_start"
    (path := tmp_path / "a.csv").write_text(f"{header}\nq7,Who?,{paper},Bo,Bo rang,9.0\n")
    (found,) = examples_of(squad_entries(path))
    assert (found.id, found.gold_texts(), found.gold[0].start) == ("q7", ["Bo", "Bo rang"], 9)
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    "content, message",
    [
        (b"Who?,Bo rang.,Bo\n", "a.csv: no column is named 'question'"),
        (b"question,answer\nWho?,Bo\n", "no column is named 'context'"),
        (b"question,context,answer\nWho\nrang?,Bo rang.,Bo\n", "line 2: it ends before"),
        (b"question,context,passage,answer\n", "two columns could be the context"),
        (
            b'question,context,answer\nWho?,"Bo\nrang.",Bo\nWho?,Bo, then,Bo\n',
            "line 4: it has 4 cells",
        ),
        (
            b'question,context,answer\nWho?,Bo rang.,Bo\nWho?,"Bo rang.,Bo\n',
            "line 3: a cell's quotes",
        ),
        (b"question,context,answer\nWho?,Zo\xeb rang.,Zo\xeb\n", "line 2: this is not UTF-8"),
        ("question,context,answer\n".encode("utf-16"), "not UTF-8"),
        (b"question,context,answer\nWho?,Bo rang.,['Bo']\n", "line 2: the answer's cell"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.csv")


def test_commands_take_a_sheet(qa, tmp_path, capsys):
    archive, data = RELEASED / "bidaf.tar.gz", FIXTURES / "labels.csv"
    qa("predict", archive, data)
    assert ["answer" in json.loads(line) for line in capsys.readouterr().out.splitlines()] == [
        True
    ] * len(read(data))
    qa("evaluate", archive, data)
    assert '"f1"' in capsys.readouterr().out
    qa("calibrate", archive, data, "--output", tmp_path / "calibrated.tar.gz")
    qa("report", archive, data, "--output", tmp_path / "report.html")
    assert read(data)[0][0] in (tmp_path / "report.html").read_text()
