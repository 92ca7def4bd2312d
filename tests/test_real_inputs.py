"""Labels, files and arguments as people and their tools really make them."""

import json
import logging
import math

import numpy
import pytest

import qa_plugin
from qa_plugin import InputError
from qa_plugin.data.field import field_of
from qa_plugin.data.readers import SquadReader
from qa_plugin.documents.building import open_index
from tests.support import DEV, RELEASED, json_lines, real_data

MODEL = RELEASED / "bidaf.tar.gz"
TEXT = "Bo met Al. In 1904 the Old  Ferry sank, and in 1904 Bo’s café closed (1904–1910)."
LINE = {"question": "Who rang?", "context": "Bo rang twice."}


def write_lines(path, lines):
    path.write_text("\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines))
    return path


@pytest.fixture
def placed(tmp_path):
    def read(*answers):
        path = write_lines(
            tmp_path / "data.jsonl", [{"question": "?", "context": TEXT, "answers": answers}]
        )
        (tokenized,) = (field_of(instance).tokenized for instance in SquadReader().read(path))
        return [(a.text, a.start) for a in (tokenized.answer(*s, 1) for s in tokenized.gold_spans)]

    return read


@pytest.fixture
def predict(allennlp, tmp_path):
    def call(lines, *options):
        source = write_lines(tmp_path / "input", lines)
        allennlp("predict", MODEL, source, "--output-file", tmp_path / "out", "--silent", *options)
        return json_lines(tmp_path / "out")

    return call


@pytest.fixture(scope="module")
def ask():
    return qa_plugin.load(MODEL, no_answer=False)


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [("1904", 12, 14), ("1904", 49, 47), (" 1904", 15, 14), ("1904", 9999, 47), ("AL", 0, 7)],
)
def test_a_shifted_offset_takes_the_nearest_mention(placed, caplog, text, start, expected):
    ((found, at),) = placed({"text": text, "answer_start": start})
    assert (found.lower(), at) == (text.strip().lower(), expected)
    assert "1 questions had an answer off its offset" in caplog.text


def test_minus_one_means_no_offset(placed):
    assert placed({"text": "Bo", "answer_start": -1}) == [("Bo", 0), ("Bo", 52)]
    both = {"text": "Bo", "answer_start": 0}, {"text": "the boy Bo", "answer_start": -1}
    assert placed(*both) == [("Bo", 0)]
    assert placed({"text": "", "answer_start": -1}) == []


@pytest.mark.parametrize(
    ("typed", "found"),
    [("the old ferry.", "the Old  Ferry"), ("Bo's CAFE\u0301", "Bo’s café"), ("1910", "1904–1910")],
)
def test_a_retyped_answer_is_found(placed, typed, found):
    assert [text for text, _ in placed(typed)] == [found]


def test_the_questions_that_are_lost_are_named(tmp_path, caplog):
    answers = {"kept": ["bo"], "lost": ["Ida"], "inside a word": ["wic"], "unanswerable": []}
    lines = [{**LINE, "id": name, "answers": given} for name, given in answers.items()]
    assert len(list(SquadReader().read(write_lines(tmp_path / "data.jsonl", lines)))) == 4
    (record,) = (r for r in caplog.records if r.levelno == logging.WARNING)
    assert record.getMessage().endswith("2 questions: lost, inside a word")


def test_all_of_covid_qa_is_read_and_placed():
    instances = list(SquadReader().read(real_data("other_domains/covid_qa.json.xz")))
    assert len(instances) == 1380
    assert all(field_of(instance).tokenized.gold_spans for instance in instances)


def test_predict_ignores_gold(predict):
    golds = [[{"text": "HIDDEN", "answer_start": -1}], [{"text": ""}], None, "?"]
    results = predict([{**LINE, "answers": gold} for gold in golds], "--use-dataset-reader")
    assert ["answer" in result for result in results] == [True] * 4
    out_of_range, stray_tab = predict(["bo rang\twho ?\t5-99", "bo\trang\twho ?"])
    assert "answer" in out_of_range and "not a token range" in stray_tab["error"]


def test_a_nul_is_text(predict):
    escaped = json.dumps({**LINE, "context": "Bo rang \0 twice."})
    lines = [escaped, escaped.replace("\\u0000", "\0"), "bo rang \0 twice\twho rang ?"]
    assert ["answer" in result for result in predict(lines)] == [True] * 3


def test_a_tab_in_json_does_not_make_it_the_tab_format(predict):
    line = json.dumps(LINE)
    results = predict(['{"doc-id":\t"a", ' + line[1:], "{\t" + line[1:], '{"a b":\t"c",\t'])
    assert results[0] == results[1] == predict([line])[0]
    assert "not JSON" in results[2]["error"]
    assert "answer" in predict(['{ " a " : 1 }\twhat ?'])[0]


@pytest.mark.parametrize("header", ["question\ttext", "Query\tDocument", "question\tparagraph"])
def test_a_header_names_its_columns_in_other_words(predict, header):
    assert predict([header, "who rang ?\tbo rang twice"]) == predict(["bo rang twice\twho rang ?"])


def test_a_header_that_is_not_understood_is_named(predict):
    with pytest.raises(InputError, match="line 2: the header row must name"):
        predict(["question\tblurb", "who rang ?\tbo rang twice"])


@pytest.mark.parametrize("key", ["data", "paragraphs"])
def test_a_record_with_a_key_of_squads_is_still_read(allennlp, tmp_path, key):
    path = write_lines(tmp_path / "data.jsonl", [{**LINE, key: []}, {**LINE, key: {"a": 1}}])
    assert len(list(SquadReader().examples(path))) == 2
    write_lines(path, [{"text": "Bo rang.", key: []}, {"text": "Al sang."}])
    allennlp("index", path, "--output", tmp_path / "index")
    assert open_index(tmp_path / "index").passages[0].text == "Bo rang."


@pytest.mark.parametrize("options", [(), ["--use-dataset-reader"]])
def test_mrqas_qid_is_on_every_line(predict, options):
    lines = [
        {**LINE, "id": "x", "qid": "a"},
        {"id": "y", "qid": "b", "question": 7, "context": "c"},
    ]
    results = predict([*lines, {**LINE, "qid": "c", "question": " "}], *options)
    assert [(r["id"], "error" in r) for r in results] == [("a", False), ("b", True), ("c", True)]


def test_ids_as_pandas_writes_them(predict):
    results = predict([{**LINE, "id": 1.0}, {**LINE, "id": math.nan}])
    assert [(repr(r.get("id")), "answer" in r) for r in results] == [("1", True), ("None", True)]


def test_a_broken_first_line_costs_only_itself(predict):
    first, *others = predict(['{"question": "Who', LINE, LINE], "--use-dataset-reader")
    assert "line 1: not JSON" in first["error"]
    assert ["answer" in result for result in others] == [True, True]


def test_errors_are_counted_and_no_answer_at_all_is_a_failure(predict, caplog):
    predict([LINE, "{"])
    assert "1 of 2 questions got an error" in caplog.text
    with pytest.raises(InputError, match=r"68 errors, and no answer.*--use-dataset-reader"):
        predict([DEV.read_text()])


def test_evaluate_writes_predictions_in_file_order(allennlp, tmp_path):
    everything = '{"dataset_reader.max_instances": null}'
    allennlp(
        "evaluate", MODEL, DEV, "--predictions-output-file", tmp_path / "out", "-o", everything
    )
    assert [r["id"] for r in json_lines(tmp_path / "out")] == [
        e.id for e in SquadReader().examples(DEV)
    ]


def test_the_api_takes_numpy_and_the_pipelines_objects(ask):
    expected = ask(*LINE.values())
    questions, contexts = (numpy.array([text] * 2) for text in LINE.values())
    assert ask(LINE) == ask(questions[0], contexts[0], top_k=numpy.int64(5)) == expected
    assert (
        ask([LINE, LINE])
        == ask(questions, contexts)
        == ask(iter(questions), contexts[0])
        == [expected] * 2
    )
    assert json.dumps(ask({**LINE, "id": numpy.int32(7)})["id"]) == "7"
    assert ask([]) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ("Who?", {"text": "Bo rang."}),
        (["Who?"], {"text": "Bo rang."}),
        ("Who?", {"Bo rang."}),
        (None, "Bo rang."),
        (7, "Bo rang."),
        ("Who?", math.nan),
        ("Who?", b"Bo rang."),
        (["Who?", "Who?"], ["Bo rang.", math.nan]),
        ({"context": "Bo rang."},),
        (LINE, "Al rang."),
        ("Who?",),
    ],
    ids=str,
)
def test_anything_else_is_an_input_error(ask, arguments):
    with pytest.raises(InputError):
        ask(*arguments)
