import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Answer
from qa_plugin.data.readers import CnnDailymailReader, SquadReader, TabReader
from tests.support import DEV, FIXTURES

pytestmark = pytest.mark.classic

SQUAD, TAB, CLOZE = SquadReader(), TabReader(), CnnDailymailReader()
TAB_TEXT = (
    '" os@@ lo " is in nor@@ way . \t where is os@@ lo ? \t6-8 5-8\n'
    "rain fell . \t what fell ? \t0-1\n"
)
RECORD = {"id": "q", "context": "Ida saw Bo.", "question": "Whom?"}
BO = Answer("Bo", 8, 10)
ANSWERED = {**RECORD, "answers": [{"text": "Bo", "answer_start": 8}]}
SAMPLES = {
    "a.txt": (TAB, TAB_TEXT),
    "a.json": (SQUAD, DEV.read_text()),
    "a.jsonl": (SQUAD, json.dumps(ANSWERED) + "\n" + json.dumps(ANSWERED) + "\n"),
    "a.question": (CLOZE, (FIXTURES / "cloze/dev/01.question").read_text()),
    "a.cloze": (CLOZE, (FIXTURES / "cloze/train.txt").read_text()),
}


@pytest.fixture
def read(tmp_path):
    def contents(reader, content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(e.question, e.passages, e.gold, e.candidates) for e in reader.examples(path)]

    return contents


def test_tab_ranges_exclude_their_end_and_lose_the_bpe_marks(read):
    question, (passage,), gold, _ = read(TAB, TAB_TEXT)[0]
    assert (question, passage.text) == ("where is oslo ?", '" oslo " is in norway .')
    assert gold == (Answer("norway", 15, 21), Answer("in norway", 12, 21))


@pytest.mark.parametrize(
    ("value", "gold"),
    [
        (ANSWERED, (BO,)),
        ([ANSWERED], (BO,)),
        ({**RECORD, "answers": [{"text": "Bo", "answer_start": 8.0}]}, (BO,)),
        ({"data": [ANSWERED]}, (BO,)),
        ({**RECORD, "answers": {"text": ["Bo"], "answer_start": [8]}}, (BO,)),
        ({**RECORD, "answers": {"text": [], "answer_start": []}}, ()),
        ({**ANSWERED, "is_impossible": True}, ()),
        ({**RECORD, "answers": ["Bo"]}, (Answer("Bo"),)),
        (RECORD, None),
    ],
)
def test_json_layouts(read, value, gold):
    assert [found for _, _, found, _ in read(SQUAD, json.dumps(value))] == [gold]


def test_mrqa_has_a_header_and_inclusive_spans(read):
    question = {"qid": "q", "question": "Whom?", "answers": ["bo"]}
    question["detected_answers"] = [{"text": "bo", "char_spans": [[8, 9]]}]
    lines = [{"header": {"dataset": "x"}}, {"context": "Ida saw Bo.", "qas": [question]}]
    assert read(SQUAD, "\n".join(map(json.dumps, lines)))[0][2] == (Answer("bo"), BO)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "\n \n"),
        lambda text: text.replace("\n", "  \n"),
        str.rstrip,
    ],
    ids=["bom", "crlf", "cr", "blank lines", "trailing spaces", "no last newline"],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, name, change):
    reader, text = SAMPLES[name]
    assert read(reader, change(text), name) == read(reader, text, name) != []


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("trim", [str.strip, str])
def test_a_spreadsheet_export_reads_as_the_clean_file(read, quoting, trim):
    rows = [[*map(trim, line.split("\t")), ""] for line in TAB_TEXT.splitlines()]
    exported = io.StringIO()
    header, empty = ["Context", "Question", "Answers", ""], [""] * 4
    csv.writer(exported, delimiter="\t", quoting=quoting).writerows([header, *rows, empty])
    assert read(TAB, exported.getvalue()) == read(TAB, TAB_TEXT)


@pytest.mark.parametrize("name", ["gold spans", "target"])
def test_a_header_may_reorder_and_add_columns(read, name):
    rows = [line.split("\t") for line in TAB_TEXT.splitlines()]
    lines = [f"id\tquestion\t{name}\tpassage", *(f"7\t{q}\t{a}\t{p}" for p, q, a in rows)]
    assert read(TAB, "\n".join(lines)) == read(TAB, TAB_TEXT)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(read, suffix, module):
    packed = module.compress(TAB_TEXT.encode())
    assert read(TAB, packed, "a.txt" + suffix) == read(TAB, TAB_TEXT)
    with pytest.raises(InputError, match="cannot be read"):
        read(TAB, packed[:-20], "a.txt" + suffix)


def test_a_compressed_file_by_url(tmp_path, monkeypatch):
    monkeypatch.setattr("allennlp.common.file_utils.CACHE_DIRECTORY", tmp_path / "cache")
    (tmp_path / "dev.json.gz").write_bytes(gzip.compress(DEV.read_bytes()))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fetched = list(SQUAD.examples(f"http://127.0.0.1:{server.server_port}/dev.json.gz"))
        server.shutdown()
    assert fetched == list(SQUAD.examples(DEV))


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (TAB, TAB_TEXT + "a b\tq\t1-3", "line 3: the range 1-3 is outside"),
        (TAB, "a b\tq\t2-1", "line 1: the range 2-1 is reversed"),
        (TAB, "a b\tq\t01-Feb", "line 1: '01-Feb' is not a token range"),
        (TAB, "a b\tq\t0-1\tx", "line 1: expected .* not 4"),
        (TAB, TAB_TEXT + "a b\tq", "line 3: some questions have answers"),
        (TAB, "\tq\t0-1", "line 1: the passage is empty"),
        (TAB, "a b\t\t0-1", "line 1: the question is empty"),
        (TAB, json.dumps(ANSWERED), "line 1: .* qa_squad"),
        (TAB, TAB_TEXT.encode() + "caf\xe9\tq\t0-1".encode("cp1252"), "line 3: .* not UTF-8"),
        (TAB, TAB_TEXT.encode("utf-16"), "line 1: .* not UTF-8"),
        (TAB, "a b\t0-1", "line 1: the question is empty"),
        (TAB, "\n", "no questions"),
        (SQUAD, TAB_TEXT, "line 1: not JSON.* qa_tab"),
        (SQUAD, json.dumps(ANSWERED) + "\n{", "line 2: not JSON"),
        (SQUAD, '{\n"data": [,\n]}', "not JSON .* line 2"),
        (SQUAD, json.dumps({**RECORD, "question": 5}), '"question" must be text'),
        (SQUAD, json.dumps({**RECORD, "question": " "}), "question q: the question is empty"),
        (SQUAD, json.dumps([ANSWERED, RECORD]), "some questions have"),
        (CLOZE, TAB_TEXT * 2, "line 1: .* qa_tab"),
        (CLOZE, "@placeholder won\n@entity1", "line 1: expected a query, an answer and an article"),
        (CLOZE, "@placeholder won\nBo\n@entity1 won", "line 2: expected the answer"),
    ],
)
def test_a_fault_names_its_file_place_and_cause(tmp_path, reader, content, message):
    path = tmp_path / "data.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=f"data.txt.*{message}"):
        list(reader.read(path))


def test_cloze_archives_and_folders_agree(tmp_path):
    folder, archive = FIXTURES / "cloze/dev", tmp_path / "cnn.tgz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder / "01.question", "cnn/questions/training/01.question")
        tar.add(folder, "cnn/questions/validation")
    examples = list(CLOZE.examples(folder))
    assert len(examples) == 12
    assert list(CLOZE.examples(f"{archive}!validation")) == examples
    assert list(CLOZE.examples(f"{archive}!cnn/questions/training/")) == examples[:1]
    assert list(CLOZE.examples(folder / "01.question")) == examples[:1]
    with pytest.raises(InputError, match="several splits"):
        list(CLOZE.examples(archive))
    with pytest.raises(InputError, match=r"no split 'test', only \['training', 'validation'\]"):
        list(CLOZE.examples(f"{archive}!test"))


def test_an_entity_name_may_hold_a_colon(read):
    text = "url\n\n@entity1 opened\n\n@placeholder opened\n\n@entity1\n\n@entity1:Tron: Legacy"
    assert read(CLOZE, text, "a.question")[0][3][0].name == "Tron: Legacy"
