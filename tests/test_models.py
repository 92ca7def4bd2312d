import json

import pytest
import torch
from allennlp.common import Params
from allennlp.common.testing import ModelTestCase
from torch.testing import assert_close

from tests.support import (
    CONFIGS,
    FIXTURES,
    MAIN_MODELS,
    batch_of,
    dev_examples,
    predictor_of,
    tiny_config,
    train,
    untrained,
)

SHIPPED = sorted(str(p.relative_to(CONFIGS).with_suffix("")) for p in CONFIGS.rglob("*.jsonnet"))
# These start from an archive or read another kind of question, and their own tests train them.
OWN_TESTS = "squad/reader", "reader_cloze", "knowledge_base", "choice", "visual"
DATA = {
    "qa_squad": ("squad/train.json", "squad/dev.json"),
    "qa_tab": ("tab/train.txt", "tab/dev.txt"),
    "qa_cnn_dailymail": ("cloze/train.txt", "cloze/dev"),
}


def own_data(reader):
    train_path, validation_path = (str(FIXTURES / name) for name in DATA[reader])
    paths = {"train_data_path": train_path, "validation_data_path": validation_path}
    return {**paths, "dataset_reader.type": reader, "trainer.num_epochs": 1}


class ShippedModel(ModelTestCase):
    __test__ = False
    mixin = "{}"

    def setup_method(self):
        super().setup_method()
        config = tiny_config(self.TEST_DIR, self.name, self.mixin)
        self.set_up_model(
            config, FIXTURES.parent / Params.from_file(config)["validation_data_path"], seed=0
        )

    def test_trains_saves_and_loads(self):
        self.ensure_model_can_train_save_and_load(self.param_file)

    def test_model_batch_norm_verification(self):
        pytest.skip("AllenNLP's check looks for batch norm, which no model here has")

    def test_batch_predictions_are_consistent(self):
        self.ensure_batch_predictions_are_consistent(keys_to_ignore=["answer"])


class TestBidaf(ShippedModel):
    __test__, name = True, "bidaf"


class TestCloze(ShippedModel):
    __test__, name = True, "bidaf_cloze"


class TestSpanTransformer(ShippedModel):
    __test__, name = True, "span_transformer"


class TestPretrained(ShippedModel):
    __test__, name = True, "pretrained_transformer"


class TestSeq2seq(ShippedModel):
    __test__, name = True, "seq2seq_transformer"
    mixin = "{ model+: { beam_search+: { max_steps: 4 } } }"


class TestSeq2seqWithCopying(TestSeq2seq):
    mixin = TestSeq2seq.mixin + " + { copy:: true, exact_match:: true, beam_size:: 3 }"


@pytest.mark.parametrize("name", [name for name in SHIPPED if not name.startswith(OWN_TESTS)])
def test_every_config_trains_on_own_data_with_no_unused_weights(tmp_path, name):
    """At the machine's own precision, and with exactly the overrides that the docs give."""
    mixin = f"{{ precision:: 'auto', steps:: 2, teacher_cache:: '{tmp_path / 'labels'}' }}"
    trained = predictor_of(train(tmp_path, name, mixin, own_data("qa_tab")))
    model = trained._model.train()
    model(batch_of(dev_examples()[:3], trained._dataset_reader))["loss"].backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == []


@pytest.mark.classic
@pytest.mark.parametrize("name", [*MAIN_MODELS, "bidaf_cloze"])
@pytest.mark.parametrize("reader", DATA)
def test_any_reader_feeds_any_model(tmp_path, name, reader):
    archive = train(tmp_path, name, "{ precision:: 'auto' }", own_data(reader))
    metrics = json.loads(archive.with_name("metrics.json").read_text())
    assert 0 < metrics["validation_loss"] < 100
    assert predictor_of(archive).predict("Who rang?", "Bo rang twice.")["answer"]


@pytest.mark.classic
@pytest.mark.parametrize("name", MAIN_MODELS)
def test_a_model_learns_its_training_questions(tmp_path, name):
    mixin = """{
      hidden_dim:: 32, width:: 32, layers:: 2, epochs:: 40, batch_size:: 2, learning_rate:: 5e-3,
      precision:: 'auto', dropout:: 0, average_decay:: null,
      vocabulary: {}, dataset_reader+: { max_instances: 8 },
      validation_data_path: self.train_data_path, trainer+: { checkpointer: null },
    }"""
    metrics = json.loads(train(tmp_path, name, mixin).with_name("metrics.json").read_text())
    assert metrics["best_validation_em"] == 1


@pytest.mark.parametrize("name", MAIN_MODELS)
def test_two_lanes_give_the_gradients_of_one(tmp_path, name, two_threads):
    model, reader = untrained(tmp_path, name, "{ dropout:: 0 }")
    batch, gradients = batch_of(dev_examples()[:9], reader), []
    for count in (1, 2):
        torch.set_num_threads(count)
        loss = model.train()(batch)["loss"]
        gradients.append(torch.autograd.grad(loss / 3, list(model.parameters())))
    assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(
    ("precision", "hardware", "products"),
    [
        ("fp32", True, torch.float32),
        ("auto", False, torch.float32),
        ("auto", True, torch.bfloat16),
        ("bf16", False, torch.bfloat16),
    ],
)
def test_precision_follows_the_hardware(tmp_path, monkeypatch, precision, hardware, products):
    monkeypatch.setattr("qa_plugin.nn.execution.precision.has_bf16", lambda _: hardware)
    model, reader = untrained(tmp_path, "span_transformer", f"{{ precision:: '{precision}' }}")
    seen, layer = set(), model.source.encoder.blocks[0].feed_forward
    layer.register_forward_hook(lambda _, inputs, output: seen.add(output.dtype))
    assert model(batch_of(dev_examples(), reader))["loss"].dtype == torch.float32
    assert seen == {products}


def test_the_span_transformer_has_the_homeworks_loss(tmp_path):
    model, reader = untrained(tmp_path, "span_transformer")
    question = next(e for e in dev_examples() if len(reader.tokenize(e).gold_spans) > 1)
    tokenized, sources = reader.tokenize(question), []
    model.source.register_forward_hook(lambda _, inputs, source: sources.append(source))
    loss = model(batch_of([question], reader))["loss"]
    states, before = sources[0][0][sources[0][1].mask], len(tokenized.question) + 2
    assert len(states) == before + len(tokenized) + 1
    start, end = ((states @ pointer.weight).log_softmax(0) for pointer in (model.start, model.end))
    assert_close(
        loss, -sum(start[before + i] + end[before + j - 1] for i, j in tokenized.gold_spans)
    )
    assert model.get_metrics()["loss_sum"] == pytest.approx(loss.item())
