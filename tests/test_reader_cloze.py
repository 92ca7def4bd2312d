import json
import math
import re

import pytest

import qa_plugin
from qa_plugin.commands.main import run as run_qa
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Candidate
from qa_plugin.data.readers import CnnDailymailReader
from qa_plugin.data.tokenizers import SubwordTokenizer
from qa_plugin.reading.skimming import MOST_CLOZE_TOKENS
from qa_plugin.reading.windows import SlidingPlan
from qa_plugin.text.stand_ins import NAMES
from qa_plugin.text.tokenizer import ExampleTokenizer
from tests.support import FIXTURES, RELEASED, ROOT, example, json_lines, train

DEV = FIXTURES / "cloze/dev"
QUESTIONS = list(CnnDailymailReader().examples(DEV))
REQUEST = {
    "question": "@placeholder is older than New York",
    "passage": "\U0001f600 Oslo is older than New York, says (Oslo).",
    "candidates": ["New York", "Oslo", "Rome"],
}
FILLER = " ".join(f"@entity{n} sold {n} boats at the fair ." for n in range(10, 150))


@pytest.fixture(scope="module")
def tokenizer():
    return SubwordTokenizer(str(DEFAULT_ARCHIVE))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """From a tiny int8 export, which is gone afterwards."""
    folder = tmp_path_factory.mktemp("reader_cloze")
    reader = folder / "reader.tar.gz"
    run_qa(["export", str(RELEASED / "imported.tar.gz"), "--output", str(reader), "--int8"])
    overrides = {
        "train_data_path": str(ROOT / "fixtures/cloze/train.txt"),
        "validation_data_path": str(DEV),
        "trainer.num_epochs": 2,
    }
    trained = train(folder, "reader_cloze", f"{{ reader:: '{reader}' }}", json.dumps(overrides))
    reader.unlink()
    return trained


@pytest.fixture(scope="module")
def ask(archive):
    return qa_plugin.load(archive)


def as_read(tokenizer, words):
    return tokenizer._tokenizer.decode(list(map(int, words))).strip()


def test_each_stand_in_is_one_piece_of_the_default_reader(tokenizer):
    names = NAMES.split()
    assert len(set(tokenizer.align(f"to {' '.join(names)}").words)) == 1 + len(names)


def test_the_reader_sees_stand_ins_and_never_the_real_names(tokenizer):
    candidates = Candidate("@entity12", "Ida"), Candidate("@entity1", "Bo"), Candidate("Al")
    passage = "Jordan and @entity1 (@entity12) met Al in Alpine ."
    asked = example("so @entity12 met @placeholder", passage, candidates=candidates)
    tokenized = ExampleTokenizer(tokenizer, cloze=True)(asked)
    assert as_read(tokenizer, tokenized.question) == "so Austin met what"
    read = as_read(tokenizer, tokenized.words())
    assert read == "Jordan and Lincoln Austin) met Madison in Alpine ."
    assert [tokenized.text(i, i + 1) for i in tokenized.entities()] == [
        "@entity1",
        "@entity12",
        "Al",
    ]


def test_priors_favour_frequent_entities_that_the_question_lacks(tokenizer):
    asked = example("@entity1 met @placeholder", "@entity1 , @entity2 , @entity3 and @entity3")
    tokenized = ExampleTokenizer(tokenizer, cloze=True)(asked)
    in_question, rare, frequent, again = tokenized.priors[tokenized.entities()]
    assert in_question < rare < frequent == again


def test_skimming_keeps_the_matching_sentence_and_always_some_entity(tokenizer):
    def read(question, passage):
        tokenized = ExampleTokenizer(tokenizer, cloze=True)(example(question, passage))
        (window,) = SlidingPlan(skim=True).to_read(tokenized)
        assert len(window.positions()) <= MOST_CLOZE_TOKENS
        return [tokenized.text(token, token + 1) for token in window.positions()]

    question = "@placeholder painted the tower"
    assert "@entity1" in read(question, f"{FILLER} the tower was painted by @entity1 . {FILLER}")
    assert "@entity1" in read(question, "they painted the tower . " * 99 + "so said @entity1 .")


def test_the_default_reader_fills_blanks_even_before_training():
    ask = qa_plugin.load(overrides={"dataset_reader.token_indexers.entities": "qa_entity"})
    results = ask([{"question": q.question, "passage": q.passages[0].text} for q in QUESTIONS])
    assert sum(r["answer"] in q.gold_texts() for r, q in zip(results, QUESTIONS, strict=True)) >= 9


def test_evaluate_and_predict_agree_with_training(allennlp, archive, tmp_path):
    metrics, lines = tmp_path / "metrics.json", tmp_path / "answers.jsonl"
    allennlp("evaluate", archive, DEV, "--output-file", metrics)
    arguments = "--use-dataset-reader", "--silent", "--predictor-args", '{"top_k": 99}'
    allennlp("predict", archive, DEV, "--output-file", lines, *arguments)
    right, losses = [], []
    for result, question in zip(json_lines(lines), QUESTIONS, strict=True):
        assert result["name"] == {c.text: c.name for c in question.candidates}[result["answer"]]
        scores = {answer["answer"]: answer["score"] for answer in result["answers"]}
        right.append(result["answer"] in question.gold_texts())
        losses.append(-math.log(scores[question.gold_texts()[0]]))

    evaluated = json.loads(metrics.read_text())
    trained = json.loads(archive.with_name("metrics.json").read_text())
    assert evaluated["accuracy"] == trained["best_validation_accuracy"] == sum(right) / len(right)
    assert evaluated["loss"] == pytest.approx(sum(losses) / len(losses), rel=1e-4)
    assert evaluated["loss"] == pytest.approx(trained["best_validation_loss"], rel=1e-4)


def test_answers_and_offsets_are_in_the_users_own_text(ask):
    answers = ask(REQUEST)["answers"]
    assert sorted(answer["answer"] for answer in answers) == ["New York", "Oslo"]
    assert all(REQUEST["passage"][a["start"] : a["end"]] == a["answer"] for a in answers)
    assert sum(answer["score"] for answer in answers) == pytest.approx(1)
    for faulty in ({"candidates": ["Rome"]}, {"candidates": None, "question": "What is old?"}):
        with pytest.raises(InputError, match="no candidate occurs"):
            ask({**REQUEST, **faulty})


def test_the_numbering_of_entities_changes_nothing(ask):
    def renumbered(text):
        return re.sub(r"(?<=@entity)\d+", lambda number: str(5000 - 7 * int(number[0])), text)

    texts = "@entity20 sold boats to @placeholder", FILLER
    answers, others = (ask(*each)["answers"] for each in (texts, map(renumbered, texts)))
    assert [(renumbered(a["answer"]), a["score"]) for a in answers] == [
        (a["answer"], a["score"]) for a in others
    ]


def test_its_export_answers_alike(qa, archive, ask, tmp_path):
    qa("export", archive, "--output", tmp_path / "exported.tar.gz")
    exported, original = qa_plugin.load(tmp_path / "exported.tar.gz")(REQUEST), ask(REQUEST)
    assert exported["start"] == original["start"]
    assert exported["score"] == pytest.approx(original["score"], abs=1e-4)
