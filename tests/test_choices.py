"""Yes/no and multiple choice: the format, the evidence, the model, its commands and its page."""

import json
import shutil
from itertools import permutations

import numpy
import pytest
import torch
import transformers

import qa_plugin
from qa_plugin.core.errors import InputError
from qa_plugin.data.choices import CHOICES
from qa_plugin.data.tokenizers import SubwordTokenizer
from qa_plugin.formats.choices import ChoiceExample
from qa_plugin.formats.entries import examples_of
from qa_plugin.nn.encode.disentangled import PositionScores, speed_up_deberta
from qa_plugin.reading.claims import claim_texts, tokenize_choices
from tests.encoders import tiny_classifier, tiny_encoder
from tests.support import FIXTURES, batch_of, json_lines, train, untrained

DEV = FIXTURES / "choices" / "dev.jsonl"
WHO, PASSAGE, NAMES = "Who rang?", "Ida slept while Bo rang twice.", ["Ida", "Bo", "Nobody at all"]
LINE = {"question": WHO, "passage": PASSAGE, "choices": NAMES}
NLI = "contradiction", "entailment", "neutral"


def with_encoder(folder):
    return f"{{ encoder:: '{folder}' }}"


def read(tmp_path, text, name="questions.jsonl"):
    (tmp_path / name).write_text(text)
    return list(examples_of(CHOICES.entries(tmp_path / name)))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Its encoder's folder is gone, so whatever loads it shows that it is self-contained."""
    folder = tmp_path_factory.mktemp("choice")
    encoder = shutil.copytree(tiny_classifier(), folder / "encoder")
    paths = {"train_data_path": str(DEV), "validation_data_path": str(DEV)}
    mixin = with_encoder(encoder) + "+ { learning_rate:: 1e-2 }"
    trained = train(folder, "choice", mixin, json.dumps(paths))
    shutil.rmtree(encoder)
    return trained


@pytest.fixture(scope="module")
def ask(archive):
    return qa_plugin.load(archive)


@pytest.mark.parametrize(
    ("changes", "gold"),
    [
        ({"answers": [" bo", "IDA"]}, ("Bo", "Ida")),
        ({"answer": "(c)"}, ("Nobody at all",)),
        ({"choices": ["B", "A"], "answers": ["A"]}, ("A",)),
        ({"choices": [2, 1, 0.5], "answers": [1]}, ("1",)),
        ({"choices": ["Bo", "bo", "Ida"], "answers": ["C"]}, ("Ida",)),
        ({"choices": None, "title": "Bells", "answer": True}, ("yes",)),
        ({"choices": None, "answer": False}, ("no",)),
        ({"choices": [], "answers": [0]}, ("no",)),
        ({"choices": ["True", "False"], "answers": ["no"]}, ("False",)),
        ({"answers": []}, None),
    ],
)
def test_gold_is_named_by_text_letter_or_truth(tmp_path, changes, gold):
    assert read(tmp_path, json.dumps(LINE | changes))[0].gold == gold


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"answers": ["Eve"]}, "'Eve' is not one of the choices"),
        ({"answers": ["D"]}, "letter from A to C"),
        ({"answers": [1]}, "count from 0 or from 1"),
        ({"choices": ["X", "Y"], "answers": ["A"]}, "not one of the choices"),
        ({"choices": ["yes", "no"], "answers": [0]}, "count from 0 or from 1"),
        ({"choices": None, "answers": ["Bo"]}, "not yes or no"),
        ({"choices": None, "options": NAMES}, '"options" should be "choices"'),
        ({"choices": ["Bo", " bo"]}, "at least two different"),
        ({"choices": list(range(27))}, "27 items; the limit is 26"),
        ({"choices": ["Bo", " "]}, "choice B is empty"),
        ({"choices": ["Bo", ["Ida"]]}, "choice B must be text"),
        ({"choices": ["Bo", "a" * 1001]}, "choice B has 1,001 characters"),
        ({"choices": "Bo, Ida"}, "must be a list"),
        ({"passage": "a" * 500_001}, "the limit is 500,000"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"questions.jsonl, line 2: .*{message}"):
        read(tmp_path, f"{json.dumps(LINE)}\n{json.dumps(LINE | changes)}")


def test_a_spreadsheets_letters_mean_its_columns(tmp_path):
    header = "Question;Passage;Option B;Option A;Option C;Answer\n"
    rows = "Who?;Bo rang.;Bo;Ida;;B\nDid he?;Bo rang.;;;;TRUE\n"
    first, second = read(tmp_path, header + rows, "quiz.csv")
    assert (first.choices, first.gold) == (("Ida", "Bo"), ("Bo",))
    assert (second.choices, second.gold) == (("yes", "no"), ("yes",))
    with pytest.raises(InputError, match="line 2: choice A is empty"):
        read(tmp_path, header + "Who?;Bo rang.;Bo;;Ida;B\n", "quiz.csv")


def test_columns_that_could_be_choices_are_not_taken_for_yes_or_no(tmp_path):
    (path := tmp_path / "a.csv").write_text("question,passage,first,second\nWho?,Bo rang.,Al,Bo\n")
    with pytest.raises(InputError, match="'first' and 'second' could be choices"):
        list(CHOICES.entries(path))
    path.write_text("question,passage,title,year,A\nDid Bo?,Bo rang.,Bells,1932,\n")
    assert next(CHOICES.entries(path)).read().is_yes_or_no


def test_claims():
    assert claim_texts(ChoiceExample(WHO, "", ("Ida", "bo", "Bo"))) == [f"{WHO} bo", f"{WHO} Ida"]
    assert claim_texts(ChoiceExample("Does it ring?", "", ("No", "YES"))) == ["it ring."]
    assert claim_texts(ChoiceExample("can it ring", "")) == ["can it ring."]


def evidence_of(passage, choices, tokens):
    example = ChoiceExample("Who?", passage, choices)
    tokenizer = SubwordTokenizer(tiny_encoder("roberta"))
    return [
        [claim.tokenized.text(at, at + 1) for at in claim.evidence.positions()]
        for claim in tokenize_choices(example, tokenizer, tokens).claims
    ]


@pytest.mark.parametrize("filler", ["It was late. ", "and so on "], ids=["sentences", "endless"])
def test_each_choice_reads_its_own_part_of_a_long_passage(filler):
    passage = f"{filler * 40}Ida slept. {filler * 40}Bo rang. {filler * 40}"
    of_bo, of_ida = evidence_of(passage, ("Ida", "Bo"), 30)
    assert max(len(of_bo), len(of_ida)) <= 30
    assert [("Bo" in text, "Ida" in text) for text in map("".join, (of_bo, of_ida))] == [
        (True, False),
        (False, True),
    ]


def test_wrapping_a_passage_changes_no_token():
    tokenizer = SubwordTokenizer(tiny_encoder("roberta"))
    flowing, wrapped = (
        tokenize_choices(ChoiceExample(WHO, text), tokenizer, 80).claims[0].tokenized.words()
        for text in ("Bo saw the bridge.", "Bo  saw\r\nthe\nbridge.")
    )
    assert flowing == wrapped


@pytest.mark.parametrize(
    ("family", "labels", "weights"),
    [
        ("deberta-v2", NLI, [-0.3, 0.3, 0]),
        ("roberta", ("ENTAILMENT", "not_entailment"), [0.3, -0.3]),
        ("bert", ("relevance",), [1.0]),
    ],
)
def test_it_starts_as_the_checkpoint_would_answer(tmp_path, two_threads, family, labels, weights):
    folder = tiny_classifier(family, labels)
    model, reader = untrained(tmp_path, "choice", with_encoder(folder))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    original = transformers.AutoModelForSequenceClassification.from_pretrained(folder)

    def support(claim):
        inputs = tokenizer(PASSAGE, claim, return_tensors="pt")
        return (original(**inputs).logits[0] @ torch.tensor(weights)).item()

    examples = [ChoiceExample("Did Bo ring?", PASSAGE), ChoiceExample(WHO, PASSAGE, tuple(NAMES))]
    with torch.no_grad():
        yes_or_no, among = model.score(batch_of(examples, reader)).logits.tolist()
    assert yes_or_no[:2] == pytest.approx([0, support("Did Bo ring.")], abs=1e-4)
    assert among == pytest.approx([support(f"{WHO} {name}") for name in sorted(NAMES)], abs=1e-4)


@pytest.mark.parametrize("length", [5, 70])
def test_debertas_shortcut_changes_no_state_or_gradient(length):
    ours, theirs = (transformers.AutoModel.from_pretrained(tiny_classifier()) for _ in range(2))
    speed_up_deberta(ours)
    assert isinstance(
        ours.encoder.layer[0].attention.self.disentangled_attention_bias, PositionScores
    )
    ids, direction = torch.randint(5, 400, (3, length)), torch.randn(3, length, 16)
    found = []
    for encoder in ours, theirs:
        (states := encoder(ids)[0]).backward(direction)
        found.append([states, *(weight.grad for weight in encoder.parameters())])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("family", "labels"), [("deberta-v2", NLI), ("bert", ())])
def test_the_upper_layers_learn_the_sample_with_or_without_a_head(tmp_path, family, labels):
    model, reader = untrained(tmp_path, "choice", with_encoder(tiny_classifier(family, labels)))
    batch = batch_of(list(reader.examples(DEV))[2:5], reader)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for _ in range(30):
        optimizer.zero_grad()
        model.train()(batch)["loss"].backward()
        optimizer.step()
    learned = [name for name, weight in model.named_parameters() if weight.grad is not None]
    assert any("layer.1." in name for name in learned)
    assert not any("layer.0." in name or "embeddings" in name for name in learned)
    results = model.eval()(batch)["result"]
    assert [result["answer"] for result in results] == ["yes", "no", "Tea"]


def test_the_order_of_choices_changes_nothing(ask):
    choices = [*NAMES, "BO"]  # the encoder cannot tell it from "Bo"
    first, *others = (ask(WHO, PASSAGE, choices=list(order)) for order in permutations(choices))
    assert all(other == first for other in others)
    assert len({answer["score"] for answer in first["answers"]}) == len(NAMES)
    assert ask(WHO, PASSAGE, choices=numpy.array(choices)) == first


def test_evaluate_predict_and_the_api_agree(archive, ask, allennlp, tmp_path):
    allennlp("evaluate", archive, DEV, "--output-file", tmp_path / "metrics.json")
    allennlp("predict", archive, DEV, "--output-file", tmp_path / "answers.jsonl", "--silent")
    lines, results = json_lines(DEV), json_lines(tmp_path / "answers.jsonl")
    right = []
    for line, result in zip(lines, results, strict=True):
        alone = ask(line["question"], line["passage"], choices=line.get("choices"))
        assert (alone["answer"], alone["score"]) == (
            result["answer"],
            pytest.approx(result["score"], abs=1e-4),
        )
        right.append(result["answer"] in line["answers"])
    assert json.loads((tmp_path / "metrics.json").read_text())["accuracy"] == numpy.mean(right)


def test_a_line_that_cannot_be_read_whole_gets_an_error_and_the_rest_answers(
    archive, allennlp, tmp_path
):
    lines = [LINE | {"question": "q " * 600}, LINE | {"passage": " "}, LINE]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    allennlp("predict", archive, tmp_path / "in.jsonl", "--output-file", tmp_path / "out.jsonl")
    too_long, empty, answered = json_lines(tmp_path / "out.jsonl")
    assert "the encoder takes 509" in too_long["error"]
    assert "line 2: the passage is empty" in empty["error"]
    assert answered["answer"] in NAMES


def test_the_page_ranks_choices_as_text_and_takes_none_for_yes_or_no(ask, page):
    from playwright.sync_api import expect

    from tests.test_server import serving

    choices = ["<b>Bo</b>", *NAMES, "Eve", "Al", "&amp;"]
    expected = ask(WHO, PASSAGE, choices=choices, top_k=len(choices))
    ranked = page.locator(".ranked .text")

    def enter(text):
        page.fill("#choices", text)
        page.press("#question", "Enter")

    expect.set_options(timeout=30_000)
    with serving(ask.pipeline, max_queue=8) as url:
        page.goto(url)
        page.fill("#passage", PASSAGE)
        page.fill("#question", WHO)
        enter("\n\n".join(choices))
        expect(ranked).to_have_text([answer["answer"] for answer in expected["answers"]])
        expect(page.locator("#answer")).to_have_text(expected["answer"])
        enter(" \n")
        expect(ranked).to_have_text([answer["answer"] for answer in ask(WHO, PASSAGE)["answers"]])
        enter("Bo")
        expect(page.locator("#error")).to_contain_text("at least two different choices")
