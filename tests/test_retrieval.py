import json
import math

import pytest

from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Example
from qa_plugin.documents.index import PRIOR_WEIGHT, Index
from qa_plugin.documents.passages import LONGEST_PASSAGE, passages_in
from tests.support import DEV, json_lines, predictions_of
from tests.test_spans import READER, Scripted


@pytest.fixture
def documents(tmp_path):
    folder = tmp_path / "documents"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/hidden.txt").write_text("A lighthouse.")
    (folder / "picture.png").write_bytes(b"\x89PNG")
    filler = "Gulls nest here. " * 70
    text = f"\ufeff# Coast\n\n{filler}\n\nIt is windy. The lighthouse\nopened in 1932.\n"
    (folder / "coast.md").write_text(text, newline="\r\n")
    (folder / "more.jsonl").write_text('{"id": "k", "text": "会議は京都で開かれた。"}\n')
    return folder


def test_passages_know_where_they_came_from(documents):
    *_, lighthouse, meeting = passages_in(str(documents))
    assert lighthouse.text == "It is windy. The lighthouse\nopened in 1932."
    assert lighthouse.id == "documents/coast.md, line 5"
    assert meeting.id == "documents/more.jsonl, line 1: k"
    assert len(passages_in(str(DEV))) == 6


@pytest.mark.parametrize("unit", ["Word {} here. ", "word{} ", "x{}"])
def test_a_long_text_is_cut_without_loss(tmp_path, unit):
    text = "".join(map(unit.format, range(5000)))
    (tmp_path / "long.txt").write_text(text)
    passages = [passage.text for passage in passages_in(str(tmp_path))]
    assert max(map(len, passages)) <= LONGEST_PASSAGE
    assert "".join(passages).replace(" ", "") == text.replace(" ", "")


def test_a_stored_index_ranks_by_bm25(allennlp, tmp_path):
    texts = ["red fox", "red red hen hen", "blue owl"]
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    allennlp("index", tmp_path / "in.jsonl", "--output", tmp_path / "index")
    (tmp_path / "in.jsonl").unlink()
    index = Index.open(str(tmp_path / "index"))

    def term(count, length, documents):
        rarity = math.log(1 + (3 - documents + 0.5) / (documents + 0.5))
        return rarity * count / (count + 0.9 * (0.6 + 0.4 * length / (8 / 3)))

    fox, hen = index.search("Which foxes are red?", 5)
    assert (fox.text, hen.text, fox.prior) == (*texts[:2], 0)
    assert hen.prior == pytest.approx(
        PRIOR_WEIGHT * (term(2, 4, 2) - term(1, 2, 2) - term(1, 2, 1))
    )
    with pytest.raises(InputError, match="shares a word"):
        index.search("Why?", 5)


def test_the_retrievers_prior_breaks_a_tie(documents):
    passages = Index.open(str(documents)).search("Is the lighthouse where gulls are?", 2)
    model = Scripted({})
    for order in (passages, passages[::-1]):
        question = Example("Who?", order)
        (answer,) = predictions_of([question], model, READER)[0].answers
        assert order[answer.passage_index] == passages[0]


def test_ask_and_predict_give_the_source_and_sentence(
    allennlp, archive_of, documents, tmp_path, capsys
):
    archive, question = archive_of("bidaf"), "京都?"
    allennlp("ask", archive, documents, question)
    printed = capsys.readouterr().out
    assert "Source:   documents/more.jsonl, line 1: k\nSentence: 会議は京都で開かれた。" in printed

    (tmp_path / "in").write_text(json.dumps({"question": "Which lighthouse?", "top_k": 99}))
    files = tmp_path / "in", "--output-file", tmp_path / "out"
    allennlp("predict", archive, *files, "--predictor-args", json.dumps({"index": str(documents)}))
    sentences = {a["answer"]: a["sentence"] for a in json_lines(tmp_path / "out")[0]["answers"]}
    assert sentences["1932"] == "The lighthouse\nopened in 1932."
    assert sentences["windy"] == "It is windy."
