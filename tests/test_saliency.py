from dataclasses import replace
from itertools import product

import numpy
import pytest
import torch
from allennlp.interpret.saliency_interpreters import SaliencyInterpreter

from qa_plugin import InputError
from qa_plugin.core.types import Answer
from qa_plugin.data.field import field_of
from qa_plugin.reading.rows import Row
from qa_plugin.reading.windows import Window
from tests.support import batch_of, dev_inputs, example, predictor_of

MODELS = ["bidaf", "span_transformer", "pretrained_transformer"]
LINE = {"question": "Who saw the dog?", "passage": "The dog saw the cat, and Bo saw the dog."}


@pytest.mark.parametrize(
    ("name", "kind"),
    [*product(MODELS, ["simple-gradient", "integrated-gradient"]), ("bidaf", "smooth-gradient")],
)
def test_allennlps_interpreters_weigh_each_token(archive_of, name, kind):
    predictor, line = predictor_of(archive_of(name)), dev_inputs()[0]
    tokenized = field_of(predictor.json_to_labeled_instances(line)[0]).tokenized
    found = SaliencyInterpreter.by_name(kind)(predictor).saliency_interpret_from_json(line)
    passage, question = (found["instance_1"][f"grad_input_{i}"] for i in (1, 2))
    assert (len(passage), len(question)) == (len(tokenized), len(tokenized.question))
    # Each mention of a word has a weight of its own, and no token is left without one.
    assert len(set(passage)) == len(passage) > len(set(tokenized.words()))
    assert min(*passage, *question) > 0
    assert predictor._model.get_metrics() == {}


@pytest.mark.parametrize("name", [*MODELS, "seq2seq_transformer"])
def test_gradients_equal_finite_differences_across_windows(archive_of, name):
    windows = (
        {} if "seq" in name else {"model.windows": {"type": "qa_sliding", "size": 8, "overlap": 4}}
    )
    predictor = predictor_of(archive_of(name), windows)
    labelled = replace(example(*LINE.values()), gold=(Answer("Bo"),))
    instances = [predictor._dataset_reader.text_to_instance(labelled)]
    gradients, output = predictor.get_gradients(instances)
    plain = predictor._model(batch_of([labelled], predictor._dataset_reader))
    assert output["loss"].item() == pytest.approx(plain["loss"].item(), abs=1e-4)

    of_passage = gradients["grad_input_1"]
    step = torch.from_numpy(of_passage / numpy.linalg.norm(of_passage)) * 1e-3

    def loss_after(change):
        def nudge(module, inputs, vectors):
            return vectors + change if vectors.shape[1:] == change.shape else vectors

        with predictor.get_interpretable_layer().register_forward_hook(nudge):
            return predictor.get_gradients(instances)[1]["loss"].item()

    slope = (loss_after(step) - loss_after(-step)) / 2e-3
    assert slope == pytest.approx(numpy.linalg.norm(of_passage), rel=0.1)


def test_simple_gradient_is_each_tokens_gradient_times_its_own_vector(archive_of):
    predictor = predictor_of(archive_of("bidaf"))
    model, batch = predictor._model, batch_of([example(*LINE.values())], predictor.reader)
    length = len(batch.examples[0])
    rows = batch.rows([Row(0, Window(0, length, 0, 0))], model.vocab, model.device)
    vectors = model.embed(rows.words)[rows.passage.slots[:, :length]].detach().numpy()
    gradient = predictor.get_gradients(predictor.json_to_labeled_instances(LINE))[0]["grad_input_1"]
    expected = abs((gradient * vectors).sum(-1)[0])
    interpreter = SaliencyInterpreter.by_name("simple-gradient")(predictor)
    found = interpreter.saliency_interpret_from_json(LINE)["instance_1"]["grad_input_1"]
    assert found == pytest.approx(expected / expected.sum(), abs=1e-5)


def test_an_ensemble_says_that_it_has_no_gradients(allennlp, archive_of, tmp_path):
    allennlp("ensemble", archive_of("bidaf"), "--output", tmp_path / "all.tar.gz")
    interpreter = SaliencyInterpreter.by_name("simple-gradient")
    with pytest.raises(InputError, match="no gradients"):
        interpreter(predictor_of(tmp_path / "all.tar.gz")).saliency_interpret_from_json(LINE)
