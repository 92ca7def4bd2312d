import subprocess
import tarfile
from itertools import product
from types import SimpleNamespace

import pytest
import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

import qa_plugin
from qa_plugin.data.tokenizers import SubwordTokenizer
from tests.encoders import FAMILIES, tiny_encoder
from tests.support import dev_inputs, predictor_of, real_data, train


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("no_answer", [False, True])
def test_an_imported_checkpoint_gives_its_own_probabilities(allennlp, tmp_path, family, no_answer):
    folder, archive = tiny_encoder(family), tmp_path / "model.tar.gz"
    allennlp(
        "import", folder, "--output", archive, "--no-answer" if no_answer else "--always-answer"
    )
    inputs = [
        {"question": "who designed it ?", "passage": "the tower was designed in paris ."},
        {"question": "where ?", "passage": "the river rises in the north and flows to the sea ."},
    ] * 2
    predictor = predictor_of(archive, {"model.precision": "fp32"})
    results = predictor.predict_batch_json([{**item, "per_token": True} for item in inputs])

    tokenizer = AutoTokenizer.from_pretrained(folder)
    original = AutoModelForQuestionAnswering.from_pretrained(folder)
    for item, result in zip(inputs, results, strict=True):
        pair = tokenizer(item["question"], item["passage"], return_tensors="pt")
        in_passage = [part == 1 for part in pair.sequence_ids()]
        in_passage[0] = no_answer
        if family != "bert":
            del pair["token_type_ids"]
        output = original(**pair)
        for key in ("start", "end"):
            expected = output[f"{key}_logits"][0, torch.tensor(in_passage)].softmax(0)
            assert result[f"{key}_probs"] == pytest.approx(
                expected[int(no_answer) :].tolist(), abs=1e-5
            )


@pytest.mark.parametrize("family", FAMILIES)
def test_markers_in_a_passage_are_plain_text(family):
    separator = str(AutoTokenizer.from_pretrained(tiny_encoder(family)).sep_token_id)
    assert separator not in SubwordTokenizer(tiny_encoder(family)).align("Rome. [SEP] </s>").words


def test_a_checkpoint_without_a_qa_head_is_refused(tmp_path):
    AutoModel.from_pretrained(tiny_encoder()).save_pretrained(tmp_path)
    with pytest.raises(qa_plugin.InputError, match="not trained for QA"):
        qa_plugin.load(tmp_path)


def test_overrides_reach_a_hugging_face_model():
    ask = qa_plugin.load(tiny_encoder(), overrides={"model.max_answer_tokens": 1})
    answers = ask("who ?", "the tower is in the north", top_k=50)["answers"]
    assert answers and all(" " not in each["answer"] for each in answers)


def test_the_api_takes_one_or_many_of_each():
    ask = qa_plugin.load(tiny_encoder(), precision="fp32")
    first, second = dev_inputs()[0], dev_inputs()[-1]
    questions, passages = (
        [item[key] for item in (first, second)] for key in ("question", "passage")
    )

    def places(*results):
        return [(result["start"], result["end"], result["passage_index"]) for result in results]

    result = ask(question=questions[0], context=passages[0])
    assert passages[0][result["start"] : result["end"]] == result["answer"]
    assert places(*ask(questions, passages)) == places(result, ask(questions[1], passages[1]))
    assert places(*ask(questions, passages[0])) == places(result, ask(questions[1], passages[0]))
    assert places(*ask(questions[:1], [passages])) == places(ask(questions[0], passages))
    with pytest.raises(qa_plugin.InputError, match="question 1: the question is empty"):
        ask([questions[0], " "], passages[0])
    with pytest.raises(qa_plugin.InputError, match="2 questions but 1 contexts"):
        ask(questions, passages[:1])


def variant(folder, kind="bert", task=AutoModelForQuestionAnswering, family="bert", **settings):
    """A tiny checkpoint of another architecture or shape, with the tokenizer of `family`."""
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder(family))
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    sizes.update(intermediate_size=16, vocab_size=400, initializer_range=0.3)
    config = AutoConfig.for_model(kind, pad_token_id=tokenizer.pad_token_id, **sizes, **settings)
    task.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("labels", [1, 3])
def test_fine_tuning_gives_two_pointers_whatever_head_the_checkpoint_had(tmp_path, labels):
    folder = variant(
        tmp_path / "encoder", task=AutoModelForSequenceClassification, num_labels=labels
    )
    predictor = predictor_of(
        train(tmp_path, "pretrained_transformer", f"{{ encoder:: '{folder}' }}")
    )
    assert predictor._model.pointers.shape == (16, 2)
    assert "end_probs" in predictor.predict_json({**dev_inputs()[0], "per_token": True})


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("longformer", {"family": "roberta", "attention_window": 4, "sep_token_id": 2}),
        ("convbert", {"embedding_size": 16}),
        ("big_bird", {"block_size": 2, "num_random_blocks": 1, "sep_token_id": 3}),
        ("splinter", {}),
    ],
)
def test_import_refuses_what_would_differ_from_the_checkpoint(allennlp, tmp_path, kind, settings):
    folder = variant(tmp_path / "encoder", kind, **settings)
    with pytest.raises(
        qa_plugin.InputError, match=r"not supported|cannot run here|is not two vectors"
    ):
        allennlp("import", folder, "--output", tmp_path / "model.tar.gz")
    assert not (tmp_path / "model.tar.gz").exists()


def test_a_checkpoint_that_fails_in_bf16_is_kept_in_fp32(allennlp, tmp_path, monkeypatch):
    folder = variant(tmp_path / "encoder", "deberta")
    allennlp("import", folder, "--output", tmp_path / "model.tar.gz")
    monkeypatch.setattr("qa_plugin.nn.execution.precision.has_bf16", lambda _: True)
    assert "answer" in predictor_of(tmp_path / "model.tar.gz").predict_json(dev_inputs()[0])


@pytest.mark.parametrize(("family", "positions"), [("bert", 128), ("roberta", 130), ("bert", 512)])
def test_windows_fit_the_encoder(allennlp, tmp_path, family, positions):
    folder = variant(tmp_path / "encoder", family, family=family, max_position_embeddings=positions)
    allennlp("import", folder, "--output", tmp_path / "model.tar.gz")
    allennlp("export", tmp_path / "model.tar.gz", "--output", tmp_path / "exported.tar.gz")
    lengths = [*range(positions - 12, positions + 2), 3 * positions]
    for name, question in product(("model", "exported"), ("who ?", "who ? " * 50)):
        ask = qa_plugin.load(tmp_path / f"{name}.tar.gz", overrides={"model.windows.size": 512})
        results = ask([question] * len(lengths), ["the " * length for length in lengths])
        assert all(result["answer"] for result in results)


def test_a_checkpoint_is_converted_once_and_anew_when_it_changes(tmp_path, monkeypatch, qa):
    conversions = []

    def convert_here(command, **_):
        conversions.append(qa(*command[3:]))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(
        "qa_plugin.runtime.hub.subprocess", SimpleNamespace(run=convert_here, DEVNULL=None)
    )
    folder, line = variant(tmp_path / "encoder"), {**dev_inputs()[0], "per_token": True}
    fast, exact = qa_plugin.load(folder), qa_plugin.load(folder, precision="fp32")
    assert qa_plugin.load(folder)(line) == fast(line) != exact(line)
    assert fast(line)["start_probs"] == pytest.approx(exact(line)["start_probs"], abs=0.01)
    assert (
        "grad_input_1"
        in fast.predictor.get_gradients(fast.predictor.json_to_labeled_instances(line))[0]
    )
    assert len(conversions) == 1
    assert qa_plugin.load(variant(folder))(line)["score"] != fast(line)["score"]
    assert len(conversions) == 2


def test_int8_covers_the_embedding_table(allennlp, tmp_path):
    onnx = pytest.importorskip("onnx")
    allennlp("import", tiny_encoder(), "--int8", "--output", tmp_path / "model.tar.gz")
    with tarfile.open(tmp_path / "model.tar.gz") as archive:
        graph = onnx.load(archive.extractfile("model.onnx")).graph
    tables = [weight.data_type for weight in graph.initializer if list(weight.dims) == [400, 16]]
    assert tables == [onnx.TensorProto.INT8]


def test_int8_is_refused_where_it_would_change_the_answers(allennlp, tmp_path):
    network = AutoModelForQuestionAnswering.from_pretrained(folder := variant(tmp_path / "encoder"))
    network.bert.embeddings.LayerNorm.bias.data[0] = 3000  # beside which the rest rounds to nothing
    layer = network.bert.encoder.layer[0]
    for linear in (
        layer.attention.self.query,
        layer.attention.self.key,
        layer.attention.self.value,
    ):
        linear.weight.data[:, 0] = 0
    layer.attention.output.dense.bias.data[0] = -3000
    network.qa_outputs.weight.data *= 5
    network.save_pretrained(folder)
    with pytest.raises(qa_plugin.InputError, match="in int8 this network would answer differently"):
        allennlp("import", folder, "--int8", "--output", tmp_path / "model.tar.gz")


@pytest.mark.parametrize("name", ["deepset/tinyroberta-squad2", "deepset/roberta-base-squad2"])
def test_the_usual_checkpoints_answer_and_abstain_by_default(name):
    real_data("")  # they are large downloads, so they go with the real data
    ask, passage = qa_plugin.load(name), "The ferry was built by Eva Lund and sank in 1904."
    results = ask(
        ["Who built the ferry?", "When did it sink?", "What is a ticket's price?"], passage
    )
    assert [result["answer"] for result in results] == ["Eva Lund", "1904", ""]
    assert ask.pipeline.engine.scorer.one_row_at_a_time  # which int8 is
