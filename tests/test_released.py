"""What a release wrote opens in every later one, and gives the answers that it gave."""

import json
import shutil

import pytest
import torch
from allennlp.data import DatasetReader
from allennlp.models import Model
from allennlp.modules import TextFieldEmbedder

import qa_plugin
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from tests.support import RELEASED, dev_inputs, predictor_of, train

ANSWERS = json.loads((RELEASED / "answers.json").read_text())
LINES = dev_inputs()[::8]
CLOZE = {
    "question": "@placeholder designed the bridge",
    "passage": "@entity1 saw @entity2 . @entity3 designed the bridge for @entity1 .",
}


def assert_as_released(results, name, lines=LINES):
    for result, line, expected in zip(results, lines, ANSWERS[name], strict=True):
        assert {key: result[key] for key in expected} == {**expected, "score": result["score"]}
        if line["passage"].count(result["answer"]) > 1 and "cloze" not in name:
            assert result["score"] >= expected["score"] - 1e-6  # it now has all its mentions
        else:
            tolerance = 0.05 if "int8" in name else 1e-3  # int8 sums differ between processors
            assert result["score"] == pytest.approx(expected["score"], rel=tolerance, abs=1e-6)


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.glob("*.tar.gz")))
def test_an_archive_gives_its_answers_through_the_api_and_through_allennlp(name):
    lines = [CLOZE] if "cloze" in name else LINES
    assert_as_released(qa_plugin.load(RELEASED / name, precision="fp32")(lines), name, lines)
    predictor = predictor_of(RELEASED / name, {"model.precision": "fp32"})
    assert_as_released(predictor.predict_batch_json(lines), name, lines)


def test_the_indexes_give_their_answers():
    """With the reader of their time. Scores have changed, since passages are now reranked."""
    ask = qa_plugin.load(SHIPPED_ARCHIVE, index=RELEASED / "index", precision="fp32")
    results = ask([line["question"] for line in LINES])
    for result, expected in zip(results, ANSWERS["index"], strict=True):
        assert {key: result[key] for key in expected} == {**expected, "score": result["score"]}
    result = qa_plugin.load(index=RELEASED / "index_2")("When was the lighthouse built?")
    assert (result["answer"], result["source"]) == ("1964", "notes/harbour.md, line 3")


def test_the_checkpoint_resumes_to_where_the_release_got(allennlp, tmp_path, two_threads):
    run = shutil.copytree(RELEASED / "checkpoint", tmp_path / "run")
    allennlp("train", run / "config.json", "-s", run, "--recover")
    metrics = json.loads((run / "metrics.json").read_text())
    assert [path.name for path in run.glob("metrics_epoch*")] == ["metrics_epoch_2.json"]
    assert metrics["validation_loss"] == pytest.approx(ANSWERS["checkpoint loss"], abs=1e-3)
    results = predictor_of(run / "model.tar.gz").predict_batch_json(LINES)
    assert [r["answer"] for r in results] == [r["answer"] for r in ANSWERS["checkpoint"]]


def test_a_reader_and_a_model_written_from_the_releases_manual_still_train(tmp_path):
    from qa_plugin.core.types import Answer, Example, Passage
    from qa_plugin.data.files import numbered_lines
    from qa_plugin.data.reader import QaReader
    from qa_plugin.models.extractive import ExtractiveModel

    @DatasetReader.register("released_pairs")
    class PairReader(QaReader):
        def examples(self, path):
            for place, line in numbered_lines(path):
                question, answer, passage = line.split("|")
                yield Example(question, (Passage(passage),), (Answer(answer),), id=place)

    @Model.register("released_words")
    class Words(ExtractiveModel):
        def __init__(self, vocab, embedder: TextFieldEmbedder, **kwargs):
            super().__init__(vocab, **kwargs)
            self.embedder = embedder
            self.pointers = torch.nn.Linear(embedder.get_output_dim(), 2, bias=False)

        def score(self, rows):
            words = rows.embedded(lambda ids: self.embedder(ids)[0])
            return [self.pointers(words[rows.passage.row_slots])[:, :, None]]

    (tmp_path / "pairs").write_text("Who rang?|Bo|Ida slept while Bo rang.\n" * 8)
    embedder = "{ token_embedders: { words: { embedding_dim: 8 } } }"
    mixin = f"""{{
      vocabulary: {{}}, use_characters:: false, epochs:: 9, learning_rate:: 0.1,
      dataset_reader+: {{ type: 'released_pairs' }},
      train_data_path: '{tmp_path}/pairs', validation_data_path: null,
      model: {{ type: 'released_words', embedder: {embedder} }},
    }}"""
    ask = qa_plugin.load(train(tmp_path, "bidaf", mixin))
    assert ask("Who rang?", "Ida slept while Bo rang.")["answer"] == "Bo"
