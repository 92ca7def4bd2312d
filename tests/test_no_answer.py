import json
import math

import numpy
import pytest

from qa_plugin.core.types import Answer
from qa_plugin.data.augmenting import with_distractors
from qa_plugin.models.windows import SlidingWindows
from qa_plugin.reading.calibration import best_threshold, calibration_error
from tests.support import DEV, batch_of, dev_examples, dev_inputs, example, predictor_of, train
from tests.test_spans import READER, Scripted, calibration_of


def test_empty_windows_do_not_outvote_the_one_with_the_answer():
    logits, null = {"x": (1, 1), "Bo": (9, 9)}, {"x": 12.0, "Bo": 0.0}
    model = Scripted(logits, null, no_answer=True, windows=SlidingWindows(2, 0))
    assert model.answers("x x x x Bo")[0].text == "Bo"
    nothing, guess = model.answers("x x x x", top_k=2)
    assert (nothing.text, nothing.start, guess.text[0]) == ("", None, "x")
    assert nothing.score > 0.99


def test_an_unanswerable_question_trains_the_null_only_if_the_model_learns_it():
    for no_answer, loss in [(True, 2 * math.log(3)), (False, 0)]:
        model = Scripted({"x": (0, 0)}, {"x": 0.0}, no_answer=no_answer)
        output = model(batch_of([example("Who?", "x x", gold=())], READER))
        assert output["loss"].item() == pytest.approx(loss)


@pytest.mark.parametrize("name", ["bidaf", "span_transformer", "pretrained_transformer"])
def test_a_model_learns_to_abstain(tmp_path, name):
    answered = {"question": "Who wrote it?", "context": "Bach wrote it.", "answers": ["Bach"]}
    unanswered = {**answered, "context": "The river is long.", "answers": []}
    data = tmp_path / "data.json"
    data.write_text(json.dumps([answered, unanswered] * 8))
    mixin = f"""{{
      no_answer:: true, epochs:: 3, batch_size:: 2, learning_rate:: 2e-2, dropout:: 0,
      dataset_reader+: {{ type: 'qa_squad' }},
      train_data_path: '{data}', validation_data_path: null,
    }}"""
    results = predictor_of(train(tmp_path, name, mixin)).predict_batch_json([answered, unanswered])
    assert [result["answer"] for result in results] == ["Bach", ""]


def test_distractors_are_near_passages_without_the_answer():
    for original, given in zip(dev_examples(), with_distractors(dev_examples(), 2), strict=True):
        own, *others = given.passages
        assert (own, given.gold) == (original.passages[0], original.gold)
        assert own not in others
        assert not any(answer.text in other.text for answer in given.gold for other in others)
    assert len(others) == 2


def test_only_training_reads_distractors(archive_of):
    plain, distracted = (
        json.loads(archive_of("bidaf", mixin).with_name("metrics.json").read_text())
        for mixin in ("{ learning_rate:: 0 }", "{ learning_rate:: 0, distractors:: 2 }")
    )
    assert distracted["training_loss"] > plain["training_loss"] + 0.5
    assert distracted["validation_loss"] == pytest.approx(plain["validation_loss"])


def test_the_temperature_brings_the_score_to_the_accuracy():
    model = Scripted({"Bo": (6, 6)})
    golds = ["Bo"] * 3 + ["Al"] * 2
    questions = [example("Who?", "Al Bo", gold=(Answer(text),)) for text in golds]
    found = calibration_of(model, questions)
    assert found.error_before == pytest.approx(0.395, abs=0.005)
    assert found.error_after < 0.07
    assert found.abstain_below == 0
    calibrated = Scripted({"Bo": (6, 6)}, temperature=found.temperature, **found.curve._asdict())
    assert calibrated.answers("Al Bo")[0].score == pytest.approx(0.6, abs=0.07)


def test_threshold_and_calibration_error():
    confidence = numpy.array([0.9, 0.1, 0.3, 0.3, 0.5])
    assert best_threshold(confidence, numpy.array([-1, 1, 1, -0.5, -1])) == pytest.approx(0.4)
    assert calibration_error(confidence, numpy.array([1, 0, 1, 0, 0])) == pytest.approx(1.1 / 5)


def test_calibrate_stores_what_it_fits(allennlp, archive_of, tmp_path):
    unanswerable = [{**item, "answers": []} for item in dev_inputs()]
    (tmp_path / "none.json").write_text(json.dumps(unanswerable))
    results = []
    for number, data in enumerate([DEV, tmp_path / "none.json"]):
        allennlp("calibrate", archive_of("bidaf"), data, "--output", tmp_path / f"{number}.tar.gz")
        results.append(predictor_of(tmp_path / f"{number}.tar.gz").predict_json(dev_inputs()[0]))
    before = predictor_of(archive_of("bidaf")).predict_json(dev_inputs()[0])
    assert results[0]["answer"] == before["answer"]
    assert results[0]["score"] != before["score"]
    assert results[1]["answer"] == ""
