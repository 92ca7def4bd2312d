"""Training with other settings, starts and commands than the usual ones."""

import json
import tarfile

import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.common import Lazy, Params
from allennlp.data import Vocabulary
from allennlp.modules.matrix_attention import MatrixAttention

import qa_plugin
from qa_plugin import InputError
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.nn.build import build
from qa_plugin.nn.embed.vectors import FixedVectors
from qa_plugin.nn.execution.precision import uses_bf16
from qa_plugin.training.optimizers import Muon
from tests.encoders import tiny_encoder
from tests.support import (
    CONFIGS,
    RELEASED,
    batch_of,
    dev_examples,
    dev_inputs,
    tiny_config,
    train,
    untrained,
)

ATTENTION = f"(import {json.dumps(str(CONFIGS / 'lib/attention.libsonnet'))})"
SCORES = "cosine", "dot", "scaled_dot", "additive", "general", "location"
KNOBS = [
    *(("variants/attentive_reader", f"attention:: {ATTENTION}.{name}") for name in SCORES),
    *(("variants/seq2seq_lstm", f"attention:: {ATTENTION}.{name}") for name in SCORES),
    (
        "variants/seq2seq_lstm",
        f"attention:: {ATTENTION}.local_to(3, {ATTENTION}.cosine), copy:: true",
    ),
    ("bidaf", "model+: { interaction+: { similarity: { type: 'cosine' } } }"),
    ("bidaf", "no_answer:: true, excerpt:: 20, exact_match:: true, condition_on_start:: true"),
    ("bidaf", "use_words:: false"),
    ("span_transformer", "no_answer:: true, excerpt:: 20, exact_match:: true"),
    ("seq2seq_transformer", "copy:: true, exact_match:: true"),
    ("pretrained_transformer", "no_answer:: true, excerpt:: 20"),
]


@pytest.mark.parametrize(("name", "knobs"), KNOBS, ids=range(len(KNOBS)))
def test_each_knob_takes_a_step_in_bf16(tmp_path, name, knobs):
    model, reader = untrained(tmp_path, name, f"{{ precision:: 'bf16', {knobs} }}")
    with torch.backends.mkldnn.flags(enabled=False):  # whose LSTM cannot emulate bf16
        model.train()(batch_of(dev_examples()[:1], reader))["loss"].backward()
    assert all(w.grad.isfinite().all() for w in model.parameters() if w.grad is not None)


def test_on_cuda_a_recurrent_network_stays_in_fp32():
    lstm, linear = torch.nn.Sequential(torch.nn.LSTM(2, 2)), torch.nn.Linear(2, 2)
    assert not uses_bf16("bf16", "cuda", lstm) and not uses_bf16("auto", "cuda", lstm)
    assert uses_bf16("bf16", "cuda", linear) and uses_bf16("bf16", "cpu", lstm)


def test_muon_under_a_gradient_scaler_skips_an_overflow_and_unscales_the_rest():
    start = torch.randn(16, 16)
    scaled, plain = (torch.nn.Parameter(start.clone()) for _ in range(2))
    ours, reference = Muon([("weight", scaled)]), Muon([("weight", plain)])
    scaler, direction = torch.amp.GradScaler("cpu"), torch.randn(16, 16)
    for factor in (torch.inf, 1):
        ours.zero_grad()
        scaler.scale((scaled * direction * factor).sum()).backward()
        scaler.step(ours)
        scaler.update()
    plain.grad = direction
    reference.step()
    torch.testing.assert_close(scaled, plain)
    torch.testing.assert_close(
        *(o.state[w]["momentum"] for o, w in [(ours, scaled), (reference, plain)])
    )


@pytest.mark.parametrize("name", ["bilinear", "mlp", "dot"])
def test_the_ablations_similarities_all_start_by_matching_like_words(name):
    config = Params.from_file(CONFIGS / f"ablations/{name}_similarity.jsonnet")
    similarity = build(Lazy(MatrixAttention, config["model"]["interaction"]["similarity"]), 200)
    question = torch.randn(1, 12, 200) / 4
    scores = similarity(question + torch.randn(1, 12, 200) / 8, question)[0]
    assert scores.argmax(1).tolist() == list(range(12))
    assert scores.softmax(1).diagonal().mean() > 0.9


@pytest.mark.parametrize(
    "base",
    [SHIPPED_ARCHIVE, RELEASED / "imported.tar.gz", RELEASED / "seq2seq.tar.gz"],
    ids=lambda p: p.name,
)
def test_training_goes_on_from_an_archive_into_one_that_stands_alone(tmp_path, base):
    (copy := tmp_path / "base.tar.gz").write_bytes(base.read_bytes())
    before = qa_plugin.load(copy, precision="fp32")
    line = {"question": "who rang ?", "passage": "Qwxz rang the Zyxw bell.", "answers": ["Qwxz"]}
    (tmp_path / "new.json").write_text(json.dumps([line, line]))
    with tarfile.open(copy) as archive:
        reader = json.load(archive.extractfile("config.json"))["dataset_reader"]
    pretrained = {"type": "qa_pretrained", "model_name": tiny_encoder("roberta")}
    reader.update(type="qa_squad", tokenizer=pretrained if "imported" in base.name else "qa_spacy")
    mixin = f"""{{
      learning_rate:: 0, average_decay:: null, vocabulary: {{}},
      dataset_reader: {json.dumps(reader)},
      train_data_path: '{tmp_path}/new.json', validation_data_path: null,
      model: {{ type: 'from_archive', archive_file: '{copy}' }},
    }}"""
    trained = train(tmp_path, "bidaf", mixin)
    copy.unlink()
    after = qa_plugin.load(trained, precision="fp32")
    if "seq2seq" in base.name:  # its softmax has grown by the new words
        assert after(line)["answer"]
    else:
        expected = [result["score"] for result in before([line, *dev_inputs()[:2]])]
        assert [r["score"] for r in after([line, *dev_inputs()[:2]])] == pytest.approx(
            expected, rel=1e-3
        )


@pytest.mark.parametrize(
    "archive", [SHIPPED_ARCHIVE, RELEASED / "exported_bidaf.tar.gz"], ids=lambda p: p.name
)
def test_extending_the_vocabulary_changes_no_score(allennlp, tmp_path, archive):
    line = {"question": "Who rang?", "passage": "Qwxz rang the Zyxw bell.", "answers": ["Qwxz"]}
    (tmp_path / "new.json").write_text(json.dumps(line))
    for name, options in {"plain": [], "extended": ["--extend-vocab"]}.items():
        allennlp(
            "evaluate", archive, tmp_path / "new.json", "--output-file", tmp_path / name, *options
        )
    assert (tmp_path / "extended").read_text() == (tmp_path / "plain").read_text()


def test_find_lr_takes_our_trainer(allennlp, tmp_path):
    config = tiny_config(tmp_path, "bidaf")
    allennlp("find-lr", config, "-s", tmp_path / "rates", "--num-batches", 11, "--end-lr", 0.01)
    assert (tmp_path / "rates/lr-losses.png").exists()


def test_a_cut_best_epoch_is_named_and_recovery_can_go_on_without_it(tmp_path):
    first_is_best = "{ epochs:: 2, validation_metric:: '+loss', learning_rate:: 1e-2 }"
    folder = train(tmp_path, "bidaf", first_is_best).parent
    (folder / "best.th").write_bytes((folder / "best.th").read_bytes()[:1000])
    with pytest.raises(InputError, match=r"best\.th: the best epoch's weights are damaged"):
        train_model_from_file(tmp_path / "tiny.jsonnet", folder, recover=True)
    (folder / "best.th").unlink()
    train_model_from_file(tmp_path / "tiny.jsonnet", folder, recover=True)
    assert qa_plugin.load(folder / "model.tar.gz")(dev_inputs()[0])["answer"]


def test_an_empty_file_of_vectors_is_named(tmp_path):
    (tmp_path / "vectors.txt").touch()
    with pytest.raises(InputError, match=r"vectors\.txt: there are no word vectors"):
        FixedVectors(Vocabulary(), 2, str(tmp_path / "vectors.txt"))
