import gzip
import io
import json
import random
import re
import sys
import threading
from contextlib import nullcontext
from itertools import count, islice

import pytest
from allennlp.predictors import Predictor
from allennlp_models.rc.tools import squad as official

import qa_plugin
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.core.errors import InputError
from qa_plugin.data.readers import CnnDailymailReader
from qa_plugin.formats import requests
from qa_plugin.runtime.stream import answer_stream
from tests.support import (
    ALLENNLP,
    DEV,
    FIXTURES,
    MAIN_MODELS,
    dev_examples,
    dev_inputs,
    json_lines,
    predictor_of,
    run,
    tiny_config,
)

pytestmark = pytest.mark.classic

GOOD = {"question": "Who rang?", "passage": "Bo rang twice."}
FAULTS = [
    ({**GOOD, "passage": ""}, "passage is empty"),
    ({**GOOD, "passage": " \n"}, "passage is empty"),
    ({**GOOD, "question": "\u200b"}, "question is empty"),
    ({"question": "Who?", "passages": []}, "passage is empty"),
    ({"question": "Who?"}, "exactly one of"),
    ({"passage": "Bo."}, '"question" is missing'),
    ({**GOOD, "question": 7}, "must be text"),
    ({**GOOD, "passage": "\ud83d"}, "not UTF-8"),
    ({**GOOD, "top_k": 0}, "from 1 to 1,000"),
    ({**GOOD, "top_k": 1001}, "from 1 to 1,000"),
    ({**GOOD, "question": "x" * 2001}, "the limit is 2,000"),
    ({**GOOD, "passage": "x " * 2_500_001}, "the limit is 5,000,000"),
    ({"question": "Who?", "passages": ["Bo"] * 1001}, "the limit is 1,000"),
    ({**GOOD, "unused": [[]] * 300_000}, "beside its texts"),
    ([], "must be an object"),
]


@pytest.fixture(scope="module")
def predictor(archive_of):
    return predictor_of(archive_of("bidaf"))


@pytest.fixture
def predict(allennlp, tmp_path):
    def call(archive, content, *arguments):
        source, output = tmp_path / "input", tmp_path / "output"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        allennlp("predict", archive, source, "--output-file", output, "--silent", *arguments)
        return output

    return call


def test_the_result_has_the_documented_keys(predictor):
    result = predictor.predict_json(
        {"id": 7, "question": "Who?", "context": "Bo rang.", "top_k": 2}
    )
    best, second = result.pop("answers")
    assert list(best) == ["answer", "start", "end", "score", "passage_index"]
    assert result == {"id": 7, **best, "best_span_str": best["answer"]}
    assert "Bo rang."[best["start"] : best["end"]] == best["answer"]
    assert 1 >= best["score"] >= second["score"] > 0


def test_per_token_arrays_come_on_request(predictor):
    result = predictor.predict_json({**GOOD, "per_token": True})
    assert result["tokens"] == [[0, 2], [3, 7], [8, 13], [13, 14]]
    assert [sum(result[key]) for key in ("start_probs", "end_probs")] == pytest.approx([1, 1])


def test_a_bad_line_gets_an_error_in_its_place(predict, archive_of):
    bad = [(json.dumps(value).encode(), message) for value, message in FAULTS]
    bad += [
        (b"{oops", "not JSON"),
        (b'{"question": "caf\xe9"}', "not UTF-8"),
        (b"[" * 10**5, "nested"),
    ]
    good = json.dumps(GOOD).encode()
    content = (
        b"\xef\xbb\xbf"
        + b"".join(good + b"\r\n" + line + b"\r\n" for line, _ in bad)
        + b"\r\n"
        + good
    )
    results = json_lines(predict(archive_of("bidaf"), content))
    assert len(results) == 2 * len(bad) + 1
    assert len({result["answer"] for result in results[::2]}) == 1
    for number, result, (_, message) in zip(count(2, 2), results[1::2], bad):
        assert re.search(f"input, line {number}: .*{message}", result["error"])


@pytest.mark.parametrize("name", MAIN_MODELS)
def test_evaluate_equals_the_official_score_of_predict(
    predict, allennlp, archive_of, tmp_path, name
):
    archive = archive_of(name, "{ copy:: true, epochs:: 3 }")
    lines = "\n".join(map(json.dumps, dev_inputs()))
    single, batched = (
        json_lines(predict(archive, lines, "--batch-size", size)) for size in (2, 64)
    )
    answers = [result["answer"] for result in batched]
    assert [result["answer"] for result in single] == answers
    assert [result["id"] for result in batched] == [example.id for example in dev_examples()]

    scores = []
    for size in (5, 64):
        overrides = {"dataset_reader.type": "qa_squad", "dataset_reader.max_instances": None}
        files = (
            "--output-file",
            tmp_path / "metrics",
            "--predictions-output-file",
            tmp_path / "lines",
        )
        allennlp(
            "evaluate", archive, DEV, "--batch-size", size, "-o", json.dumps(overrides), *files
        )
        scores.append(json.loads((tmp_path / "metrics").read_text()))
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)
    assert [line["answer"] for line in json_lines(tmp_path / "lines")] == answers
    for key, metric in (("em", official.compute_exact), ("f1", official.compute_f1)):
        pairs = zip(answers, dev_examples(), strict=True)
        expected = sum(max(metric(gold.text, answer) for gold in e.gold) for answer, e in pairs)
        assert scores[0][key] == pytest.approx(expected / len(answers), abs=1e-12)
    assert scores[0]["f1"] > 0


def test_a_reader_loses_no_good_question_either(predict, archive_of):
    good = json.dumps({**GOOD, "answers": ["Bo"]})
    content = "\n".join([good, json.dumps({"question": "Who?"}), "{", "\udcff", good])
    saved = content.encode(errors="surrogateescape")
    first, *faulty, last = json_lines(predict(archive_of("bidaf"), saved, "--use-dataset-reader"))
    assert first["answer"] == last["answer"]
    causes = "line 2: give exactly one", "line 3: not JSON", "line 4: this is not UTF-8"
    assert all(cause in line["error"] for cause, line in zip(causes, faulty, strict=True))


def test_a_file_that_breaks_off_keeps_the_answers_so_far(allennlp, archive_of, tmp_path):
    lines = (json.dumps({**GOOD, "id": str(random.Random(i).random())}) for i in range(3000))
    (tmp_path / "in.gz").write_bytes(gzip.compress("\n".join(lines).encode())[:-99])
    files = tmp_path / "in.gz", "--output-file", tmp_path / "out", "--silent"
    with pytest.raises(InputError, match="cannot be read"):
        allennlp("predict", archive_of("bidaf"), *files)
    assert len(json_lines(tmp_path / "out")) > 2000


def test_the_tab_file_is_prediction_input_with_or_without_ranges(predict, archive_of):
    archive, lines = (
        archive_of("span_transformer"),
        (FIXTURES / "tab/dev.txt").read_text().splitlines(),
    )
    whole = [
        r["answer"] for r in json_lines(predict(archive, "\n".join(lines), "--use-dataset-reader"))
    ]
    assert len(whole) == len(lines)
    for text in (lines, ["context\tquestion", *(line.rsplit("\t", 1)[0] for line in lines)]):
        assert (
            predict(archive, "\n".join(text), "--predictor", "qa_lines").read_text().splitlines()
            == whole
        )


def test_markers_in_a_passage_are_plain_text(archive_of):
    passage = "It is Rome. [SEP] </s> <SEP>"
    request = {"question": "Is it Paris?", "passage": passage, "top_k": 1000}
    answers = predictor_of(archive_of("span_transformer")).predict_json(request)["answers"]
    assert all(passage[a["start"] : a["end"]] == a["answer"] != "" for a in answers)
    assert passage in [answer["answer"] for answer in answers]


def test_a_file_is_read_only_a_pool_ahead(predictor, monkeypatch):
    line = json.dumps(GOOD) + "\n"
    file = io.StringIO(line * 1000)
    monkeypatch.setattr(requests, "open_text", lambda path: nullcontext(file))
    monkeypatch.setattr("qa_plugin.runtime.stream.POOL_QUESTIONS", 8)
    results = answer_stream(predictor.pipeline, requests.request_entries("long"))
    assert len(list(islice(results, 20))) == 20
    assert file.tell() <= 33 * len(line)


def test_an_endless_line_is_passed_over(predictor, monkeypatch, tmp_path):
    monkeypatch.setattr(requests, "MAX_LINE_CHARACTERS", 100)
    (tmp_path / "in").write_text("x" * 1000 + "\n" + json.dumps(GOOD))
    refused, answered = answer_stream(
        predictor.pipeline, requests.request_entries(str(tmp_path / "in"))
    )
    assert "line 1: it has over 100 characters" in refused["error"]
    assert answered["answer"]


def test_stdin(allennlp, archive_of, monkeypatch, capsys):
    archive = archive_of("bidaf")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(GOOD).encode())))
    allennlp("predict", archive, "-")
    assert '"best_span_str"' in capsys.readouterr().out


def test_cloze_gives_names_and_ignores_the_numbering(archive_of):
    predictor = predictor_of(archive_of("bidaf_cloze"))

    def renumbered(text):
        return re.sub(r"(?<=@entity)\d+", lambda number: str(500 - 7 * int(number[0])), text)

    for question in CnnDailymailReader().examples(FIXTURES / "cloze/dev"):
        result = predictor.predict_json(question)
        assert result["name"] == {c.text: c.name for c in question.candidates}[result["answer"]]
        texts = {"question": question.question, "passage": question.passages[0].text}
        other = predictor.predict_json({key: renumbered(text) for key, text in texts.items()})
        assert [(a["answer"], a["score"]) for a in other["answers"]] == [
            (renumbered(a["answer"]), a["score"]) for a in result["answers"]
        ]


def test_cloze_takes_ordinary_text_with_candidates(archive_of):
    predictor = predictor_of(archive_of("bidaf_cloze"))
    request = {
        "question": "@placeholder is old",
        "passage": "Oslo is older than New York, says Oslo.",
    }
    answers = predictor.predict_json({**request, "candidates": ["New York", "Oslo", "Rome"]})[
        "answers"
    ]
    assert {answer["answer"] for answer in answers} == {"Oslo", "New York"}
    assert sum(answer["score"] for answer in answers) == pytest.approx(1)
    assert "no candidate" in predictor.predict_json({**request, "candidates": ["Rome"]})["error"]
    assert '"candidates"' in predictor.predict_json(request)["error"]


def test_evaluate_refuses_unlabelled_questions(allennlp, archive_of):
    with pytest.raises(InputError, match="no gold answers"):
        allennlp("evaluate", archive_of("bidaf"), FIXTURES / "questions.jsonl")


def test_the_real_command_shows_a_fault_without_a_traceback(tmp_path):
    config = tiny_config(tmp_path, "bidaf", "{ train_data_path: 'fixtures/tab/train.txt' }")
    result = run(ALLENNLP, "train", config, "-s", tmp_path / "run", check=False)
    assert result.returncode == 1
    assert "error: fixtures/tab/train.txt, line 1: not JSON" in result.stderr
    assert "Traceback" not in result.stdout + result.stderr


def test_batches_side_by_side_give_the_answers_of_one_lane(archive_of, two_threads):
    predictor, names = predictor_of(archive_of("bidaf"), batch_size=2), set()
    predictor._model.head.register_forward_hook(
        lambda *_: names.add(threading.current_thread().name)
    )
    together = predictor.predict_batch_json(dev_inputs())
    assert names == {"lane_0", "lane_1"}
    for line, result in zip(dev_inputs(), together, strict=True):
        alone = predictor.predict_json(line)
        assert {**result, "answers": 0} == pytest.approx({**alone, "answers": 0}, abs=1e-5)


def test_the_api_gives_the_predictors_answers_alone_and_together():
    ask = qa_plugin.load(SHIPPED_ARCHIVE, precision="fp32")
    overrides = {"model.precision": "fp32"}
    plain = Predictor.from_path(SHIPPED_ARCHIVE, import_plugins=False, overrides=overrides)
    expected = plain.predict_batch_json(dev_inputs())
    for line, result in zip(
        expected * 2, [*ask(dev_inputs()), *map(ask, dev_inputs())], strict=True
    ):
        assert {**result, "answers": 0} == pytest.approx({**line, "answers": 0}, abs=1e-4)
