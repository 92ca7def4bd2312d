"""The semantic parser, trained on the bundled sample."""

import json
import pickle
import shutil
import sqlite3
from contextlib import closing

import pytest

import qa_plugin
from qa_plugin import InputError
from tests.support import FIXTURES, json_lines, train
from tests.test_server import post, serving

SAMPLE = FIXTURES / "knowledge_base"
LEARNING = """{
  width:: 32, parsers:: 1, steps:: 200, batch_size:: 16, learning_rate:: 2e-2, dropout:: 0,
  dataset_reader+: { max_instances: null }, model+: { beam_search+: { max_steps: 40 } },
}"""
FROM_ANSWERS = {
    "model.database": str(SAMPLE / "trails.tsv"),
    "train_data_path": str(SAMPLE / "triples_train.jsonl"),
    "validation_data_path": str(SAMPLE / "triples_dev.jsonl"),
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    database = f"{{ database:: '{SAMPLE / 'trails.sqlite'}' }}"
    paths = {
        f"{k}_data_path": str(SAMPLE / f"{n}.jsonl")
        for k, n in [("train", "train"), ("validation", "dev")]
    }
    return train(
        tmp_path_factory.mktemp("sql"), "knowledge_base", f"{LEARNING} + {database}", paths
    )


@pytest.fixture
def copy(tmp_path):
    return shutil.copy(SAMPLE / "trails.sqlite", tmp_path / "test.db")


def change(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def test_it_learns_sql_and_evaluate_agrees_with_sqlite(archive, allennlp, tmp_path):
    files = "--output-file", tmp_path / "m", "--predictions-output-file", tmp_path / "p"
    allennlp("evaluate", archive, SAMPLE / "dev.jsonl", *files)
    pairs = zip(json_lines(tmp_path / "p"), json_lines(SAMPLE / "dev.jsonl"), strict=True)
    with closing(sqlite3.connect(SAMPLE / "trails.sqlite")) as database:
        right = [
            bool(result["answer"])
            and set(map(tuple, result["rows"])) == set(database.execute(line["query"]))
            for result, line in pairs
        ]
    assert json.loads((tmp_path / "m").read_text())["accuracy"] == sum(right) / len(right) > 0.75


def test_answers_alone_score_a_parser_of_sql(archive, allennlp, tmp_path):
    rows = (
        "Where is Heron Loop?,alder vale",
        "How large is Alder Vale?,120",
        "Where is Otter Loop?,?",
    )
    (tmp_path / "labels.csv").write_text("\n".join(["question,answer", *rows]))
    allennlp("evaluate", archive, tmp_path / "labels.csv", "--output-file", tmp_path / "m")
    assert json.loads((tmp_path / "m").read_text())["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.classic
def test_it_learns_paths_from_answers_alone(tmp_path):
    smaller = f"{LEARNING} + {{ parsers:: 2, steps:: 80 }}"
    ask = qa_plugin.load(train(tmp_path, "knowledge_base", smaller, FROM_ANSWERS))
    for line in json_lines(SAMPLE / "triples_dev.jsonl"):
        assert sorted(ask(line["question"])["rows"]) == sorted([a] for a in line["answers"])
    assert ask("where is heron loop")["answer"] == "Heron Loop is located in Alder Vale."


def test_the_last_epoch_is_kept_though_an_earlier_one_scored_as_well(tmp_path):
    mixin = (
        "{ epochs:: 3, learning_rate:: 0, parsers:: 1, model+: { beam_search+: { max_steps: 2 } } }"
    )
    metrics = train(tmp_path, "knowledge_base", mixin).with_name("metrics.json")
    assert json.loads(metrics.read_text())["best_epoch"] == 2


def test_a_row_added_while_it_runs_is_found_whatever_its_case(archive, copy):
    ask = qa_plugin.load(archive, overrides={"model.database": str(copy)})
    assert ask("How long is Zebra Crossing?")["answer"] == ""
    change(copy, "INSERT INTO trail VALUES ('Zebra Crossing', 'Alder Vale', 0.5, 'easy')")
    result = ask("how long is ZEBRA crossing")
    assert result["query"] == "SELECT km FROM trail WHERE name = 'Zebra Crossing'"
    assert (result["answer"], result["rows"]) == ("The km is 0.5.", [[0.5]])
    assert pickle.loads(pickle.dumps(ask))("How long is Zebra Crossing?")["rows"] == [[0.5]]


def test_it_abstains_from_what_it_cannot_express_unless_told_not_to(archive):
    questions = ["Who painted the Mona Lisa?", "What is the weather in Alder Vale?", "?!"]
    for result in qa_plugin.load(archive)(questions):
        assert (result["answer"], result["rows"], result["query"]) == ("", [], None)
    assert qa_plugin.load(archive, no_answer=False)(questions[1])["query"]


def test_only_new_words_get_no_answer_however_sure_the_parser_is(archive, monkeypatch):
    ask = qa_plugin.load(archive)
    form = ("SELECT", "km", "FROM", "trail", "WHERE", "name", "=", 0)
    monkeypatch.setattr(ask.pipeline.engine._model, "_beams", lambda _: [[(form, 0.99)]])
    assert ask("What is the length of Heron Loop?")["rows"]
    assert not ask("What is the budget of Heron Loop?")["rows"]


def test_no_question_changes_the_database(archive, copy):
    ask = qa_plugin.load(archive, overrides={"model.database": str(copy)}, no_answer=False)
    tails = "'; DROP TABLE trail; --", f"\"; ATTACH '{copy}2' AS x; --", " UNION SELECT sql " * 100
    for result in ask([f"How long is Heron Loop{tail}" for tail in tails]):
        queries = " ".join(answer["query"] or "" for answer in result["answers"])
        assert not any(word in queries for word in ("DROP", "ATTACH", "UNION"))
    assert list(copy.parent.iterdir()) == [copy]
    assert copy.read_bytes() == (SAMPLE / "trails.sqlite").read_bytes()


def test_a_changed_or_missing_database_is_named(archive, copy):
    overrides = {"model.database": str(copy)}
    ask = qa_plugin.load(archive, overrides=overrides)
    change(copy, "ALTER TABLE trail ADD COLUMN notes; CREATE TABLE visit (day)")
    assert ask("Where is Heron Loop?")["rows"] == [["Alder Vale"]]
    for damage, message in [
        (
            lambda: change(copy, "ALTER TABLE trail RENAME km TO miles"),
            r"changed.* lacks trail\.km",
        ),
        (copy.unlink, "the database is missing.*model.database"),
    ]:
        damage()
        with pytest.raises(InputError, match=rf"test\.db: .*{message}"):
            ask("Where is Heron Loop?")
        with pytest.raises(InputError, match=rf"test\.db: .*{message}"):
            qa_plugin.load(archive, overrides=overrides)
    assert not copy.exists()


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_no_output_replaces_the_database(archive, copy, qa, allennlp, command):
    options = "-o", json.dumps({"model.database": str(copy)}), "--output-file", copy
    for program in qa, allennlp:
        with pytest.raises(InputError, match="would overwrite the input"):
            program(command, archive, SAMPLE / "dev.jsonl", *options)
    assert copy.read_bytes() == (SAMPLE / "trails.sqlite").read_bytes()


def test_predict_goes_on_after_a_faulty_line_and_span_commands_refuse(archive, qa, tmp_path):
    (tmp_path / "in").write_text('{"question": " "}\n{"id": 7, "question": "Where is Heron Loop?"}')
    qa("predict", archive, tmp_path / "in", "--output-file", tmp_path / "out")
    error, result = json_lines(tmp_path / "out")
    assert "line 1: the question is empty" in error["error"]
    assert (result["id"], result["answer"]) == (7, "The park is Alder Vale.")
    with pytest.raises(InputError, match="finds no spans"):
        qa("export", archive, "--output", tmp_path / "exported.tar.gz")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Where?,DROP TABLE trail,", "question 1: the query must be one SELECT"),
        ("Where?,SELECT x FROM y,", "no question fits the database.* does not run"),
        ("Where is Heron Loop?,,Alder Vale", '"answers" alone will do only for triples'),
    ],
)
def test_a_spreadsheet_of_faulty_labels_is_refused_before_training(tmp_path, row, message):
    (tmp_path / "labels.csv").write_text(f"Question,SQL,Answer\n{row}\n")
    with pytest.raises(InputError, match=rf"labels\.csv.*{message}"):
        train(tmp_path, "knowledge_base", "{}", {"train_data_path": str(tmp_path / "labels.csv")})


def test_the_server_and_its_page_show_the_query_and_rows_as_text(archive, copy, page):
    change(copy, "UPDATE trail SET park = '<b>Vale</b>' WHERE name = 'Heron Loop'")
    ask = qa_plugin.load(archive, overrides={"model.database": str(copy)})
    with serving(ask.pipeline, max_queue=4) as url:
        result = post(url, {"question": "Where is Heron Loop?"}).json()
        described = page.request.get(f"{url}/openapi.json").text()
        assert all(f'"{key}"' in described for key in result)
        page.goto(url)
        page.fill("#question", "Where is Heron Loop?")
        page.press("#question", "Enter")
        assert page.inner_text("#answer") == result["answer"] == "The park is <b>Vale</b>."
        assert page.inner_text("#rows td") == "<b>Vale</b>"
        assert page.inner_text("#result code") == result["query"]
