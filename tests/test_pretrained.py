import pytest
import torch
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer

import qa_plugin
from qa_plugin.data.tokenizers import SubwordTokenizer
from tests.encoders import FAMILIES, tiny_encoder
from tests.support import dev_inputs, predictor_of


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
