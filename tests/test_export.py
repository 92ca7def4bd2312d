import json
import re

import pytest

import qa_plugin
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from tests.encoders import FAMILIES, tiny_encoder
from tests.support import DEV, WHOLE_FILES, dev_inputs, predictor_of, train

pytest.importorskip("onnx")

WORDS = " ".join(item["passage"] for item in dev_inputs()[::5]).split()
ANY_LENGTH = [
    {"question": question, "passage": " ".join(WORDS[:count]), "per_token": True}
    for question, count in [("Who?", 1), ("What was built there?", 7), ("Who rang it?", 300)]
] + [{"question": "When?", "passage": " ".join(WORDS * 2), "per_token": True}]


@pytest.fixture
def export(allennlp, tmp_path):
    def call(archive, *options):
        allennlp("export", archive, "--output", tmp_path / "exported.tar.gz", *options)
        return tmp_path / "exported.tar.gz"

    return call


def assert_same_answers(archive, exported, inputs):
    """Through AllenNLP's predictor, and through the light half alone."""
    eager = predictor_of(archive, {"model.precision": "fp32"}).predict_batch_json(inputs)
    both = predictor_of(exported).predict_batch_json(inputs) + qa_plugin.load(exported)(inputs)
    for expected, found in zip(eager * 2, both, strict=True):
        assert found["start_probs"] == pytest.approx(expected["start_probs"], abs=1e-5)
        assert found["score"] == pytest.approx(expected["score"], abs=1e-5)
        assert found["answer"] == expected["answer"]


@pytest.mark.parametrize(
    ("name", "mixin"),
    [
        ("bidaf", "{ exact_match:: true, no_answer:: true, condition_on_start:: true }"),
        ("span_transformer", "{ exact_match:: true }"),
        ("variants/coattention", "{}"),
    ],
)
def test_an_export_gives_the_eager_answers_at_any_length(export, archive_of, name, mixin):
    archive = archive_of(name, mixin)
    assert_same_answers(archive, export(archive), ANY_LENGTH)


def test_the_shipped_archive_exports(export):
    assert_same_answers(SHIPPED_ARCHIVE, export(SHIPPED_ARCHIVE), ANY_LENGTH)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_imported_checkpoint_exports(allennlp, export, tmp_path, family):
    archive = tmp_path / "imported.tar.gz"
    allennlp("import", tiny_encoder(family), "--output", archive, "--no-answer")
    assert_same_answers(archive, export(archive), ANY_LENGTH)


def test_an_exported_cloze_model_still_pools_entities(export, archive_of):
    archive = archive_of("bidaf_cloze")
    line = {"question": "@placeholder rang", "passage": "@entity1 saw @entity2 and @entity1 rang"}
    assert_same_answers(archive, export(archive), [{**line, "per_token": True}])


def test_int8_reports_its_f1_and_ignores_the_batch(allennlp, export, archive_of, tmp_path, capsys):
    archive = archive_of("bidaf", WHOLE_FILES)
    exported = export(archive, "--int8", "--data", DEV)
    reported = re.search(r"questions: (\S+) -> (\S+)", capsys.readouterr().out).groups()
    for model, f1 in zip((archive, exported), reported, strict=True):
        allennlp("evaluate", model, DEV, "--output-file", tmp_path / "metrics.json")
        assert f"{100 * json.loads((tmp_path / 'metrics.json').read_text())['f1']:.2f}" == f1

    questions, passages = ([i[key] for i in dev_inputs()] for key in ("question", "passage"))
    ask = qa_plugin.load(exported)
    alone = [ask(*pair)["score"] for pair in zip(questions, passages, strict=True)]
    assert [r["score"] for r in ask(questions, passages)] == pytest.approx(alone, rel=1e-4)
    eager = [result["score"] for result in qa_plugin.load(archive)(questions, passages)]
    assert eager != pytest.approx(alone, rel=1e-6)
    assert eager == pytest.approx(alone, rel=0.1)


def test_what_cannot_be_exported_is_refused(export, archive_of, tmp_path):
    with pytest.raises(qa_plugin.InputError, match="only one extractive model"):
        export(archive_of("seq2seq_transformer"))
    paths = {f"{key}_data_path": str(DEV) for key in ("train", "validation")}
    unrolled = train(tmp_path, "ablations/dynamic_attention", "{ steps:: 1 }", paths)
    with pytest.raises(qa_plugin.InputError, match="cannot be exported for all lengths"):
        export(unrolled)
    assert not (tmp_path / "exported.tar.gz").exists()
