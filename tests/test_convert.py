import json
import shutil

import pytest

from qa_plugin.core.errors import InputError
from qa_plugin.data.readers import SquadReader, TabReader
from tests.support import DEV, FIXTURES, dev_inputs, predictor_of, real_data, train


def contents(examples):
    return [(e.question, e.passages[0].text, e.gold) for e in examples]


def test_the_tab_sample_is_the_squad_sample_converted(allennlp, tmp_path):
    allennlp("convert", DEV, tmp_path / "dev.txt")
    assert (tmp_path / "dev.txt").read_text() == (FIXTURES / "tab/dev.txt").read_text()


@pytest.mark.parametrize("name", ["back.json", "back.jsonl.gz"])
def test_learned_codes_split_words_and_converting_back_joins_them(allennlp, tmp_path, name):
    tab = tmp_path / "dev.txt"
    allennlp("convert", DEV, tab, "--codes", tmp_path / "codes", "--learn", 50)
    assert "@@ " in tab.read_text()
    allennlp("convert", tab, tmp_path / name)
    whole_words = TabReader().examples(FIXTURES / "tab/dev.txt")
    assert contents(SquadReader().examples(tmp_path / name)) == contents(whole_words)


def test_a_failed_conversion_keeps_what_was_there(allennlp, tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("precious")
    (tmp_path / "in.jsonl").write_text(json.dumps(dev_inputs()[0]) + "\n{")
    with pytest.raises(InputError, match="line 2: not JSON"):
        allennlp("convert", tmp_path / "in.jsonl", target, "--force")
    with pytest.raises(InputError, match="exists already"):
        allennlp("convert", DEV, tmp_path / "other.txt", "--codes", target, "--learn", 5)
    assert target.read_text() == "precious"


def test_unanswerable_questions_are_left_out_with_a_count(allennlp, tmp_path, caplog):
    records = [{"question": "What?", "context": "Rain.", "answers": a} for a in ([], ["Rain"])]
    (tmp_path / "in.json").write_text(json.dumps(records))
    allennlp("convert", tmp_path / "in.json", tmp_path / "new" / "out.txt")
    assert (tmp_path / "new" / "out.txt").read_text() == "rain . \t what ? \t0-1\n"
    assert "Left out 1 " in caplog.text


def test_the_archive_keeps_the_codes_and_splits_raw_text_as_the_file_was(allennlp, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    allennlp("convert", DEV, source / "dev.txt", "--codes", source / "codes", "--learn", 50)
    lines = (source / "dev.txt").read_text().splitlines()
    data = f"{{ train_data_path: '{source}/dev.txt', validation_data_path: null }}"
    kept = train(tmp_path / "kept", "span_transformer", f"{data} + {{ codes:: '{source}/codes' }}")
    forgotten = train(tmp_path / "forgotten", "span_transformer", data)
    shutil.rmtree(source)

    predictor = predictor_of(kept)
    raw = predictor.predict_batch_json(dev_inputs())
    split = predictor.predict_batch_json(list(map(predictor.load_line, lines)))
    letters = [["".join(r["answer"].lower().split()) for r in results] for results in (raw, split)]
    assert letters[0] == letters[1]
    assert not any("@@" in result["answer"] for result in raw + split)
    assert "no codes" in predictor_of(forgotten).predict_json(dev_inputs()[0])["error"]
    with pytest.raises(InputError, match="no codes"):
        allennlp("evaluate", forgotten, DEV, "-o", '{"dataset_reader.type": "qa_squad"}')


def test_the_shared_codes_give_the_courses_dev_file(allennlp, tmp_path):
    codes, course = real_data("homework/bpe.codes"), real_data("homework/dev.txt")
    allennlp("convert", real_data("squad/dev-v1.1.json.gz"), tmp_path / "dev.txt", "--codes", codes)

    def parsed(path):
        rows = (line.split("\t") for line in path.read_text().splitlines()[:1000])
        return [
            (passage.split(), question.split(), set(spans.split()))
            for passage, question, spans in rows
        ]

    assert parsed(tmp_path / "dev.txt") == parsed(course)
