"""What a result's scores mean, with repeats, candidates, priors and abstentions."""

import math
import random
from dataclasses import replace

import numpy
import pytest
import torch

import qa_plugin
from qa_plugin import InputError
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.core.types import Answer, Candidate, Example, Passage
from tests.support import RELEASED, dev_inputs, example, predictions_of, predictor_of, untrained
from tests.tampering import rewritten
from tests.test_spans import READER, Scripted, calibration_of, distribution

FERRY = "The ferry sank in 1904."


@pytest.fixture(scope="module")
def ask():
    return qa_plugin.load(SHIPPED_ARCHIVE, precision="fp32")


def test_mentions_of_one_answer_do_not_divide_its_score(ask):
    question = "When did the ferry sink?"
    alone = ask(question, FERRY)["score"]
    assert [ask(question, [FERRY] * n)["score"] for n in (2, 3)] == pytest.approx([alone] * 2)
    for repeated in ([FERRY, "In a storm the old ferry sank in 1904."], f"{FERRY} {FERRY}"):
        assert ask(question, repeated)["score"] > 0.85 * alone > 0.7


def test_a_repeated_text_does_not_outrank_a_better_one_and_scores_fall():
    model = Scripted({"Bo": (2, 2), "Al": (1, 1)}, max_answer_tokens=1)
    answers = model.answers("Al Al Al Al Al Al Bo x", top_k=3)
    assert [answer.text for answer in answers] == ["Bo", "Al", "x"]
    assert answers[0].score >= answers[1].score > answers[2].score


def test_a_span_model_picks_among_candidates(ask):
    line = {"question": "Who raised it?", "passage": "Eva Lund raised it for Bo Berg and Al."}
    answers = ask({**line, "candidates": ["Bo Berg", "Al", "Ida"]})["answers"]
    assert [each["answer"] for each in answers] == ["Bo Berg", "Al"]
    assert sum(each["score"] for each in answers) == pytest.approx(1)
    with pytest.raises(InputError, match="no candidate occurs"):
        ask({**line, "candidates": ["Ida"]})


@pytest.mark.parametrize("typed", ["Soﬁa\u00a0Lund", "sofia lund"])
def test_a_candidate_is_found_as_a_gold_answer_would_be(ask, typed):
    line = {"question": "Who raised it?", "passage": f"It was raised in 1904 by {typed}."}
    assert ask({**line, "candidates": ["1904", "Sofia Lund"]})["answer"] == typed


def test_a_start_at_one_mention_and_an_end_at_another_make_no_answer():
    spans = distribution(numpy.log([[0.99, 0.01], [0.01, 0.99]]), 2)
    assert spans.probability([(0, 1), (1, 2)]) == pytest.approx(4 * 0.99 * 0.01)


@pytest.mark.parametrize("setting", [{"temperature": 0}, {"max_answer_tokens": 0}, {"power": "1"}])
def test_a_setting_that_cannot_work_is_refused(setting):
    overrides = {f"model.{key}": value for key, value in setting.items()}
    with pytest.raises(InputError, match="must be a number above 0"):
        qa_plugin.load(RELEASED / "exported_imported.tar.gz", overrides=overrides)


def test_cloze_with_sliding_windows_picks_among_its_entities():
    predictor = predictor_of(RELEASED / "cloze.tar.gz", {"model.windows": {"type": "qa_sliding"}})
    line = {"question": "@placeholder rang", "passage": "@entity1 saw @entity2 , who rang"}
    answers = predictor.predict_json({**line, "top_k": 9})["answers"]
    assert {each["answer"] for each in answers} == {"@entity1", "@entity2"}


@pytest.mark.parametrize("name", ["seq2seq", "ensemble"])
def test_a_model_that_cannot_pick_among_candidates_says_so(name):
    line = {"question": "Who?", "passage": "Bo met Al.", "candidates": ["Al"]}
    assert "cannot pick" in predictor_of(RELEASED / f"{name}.tar.gz").predict_json(line)["error"]


def test_a_prior_counts_with_one_passage_too():
    model = Scripted({"Bo": (3, 3)}, {"Bo": 0.0}, no_answer=True)
    doubted = Example("Who?", (Passage("Bo", prior=-5),))
    for batch in ([doubted], [doubted, example("Who?", "Bo", "Al")]):
        assert predictions_of(batch, model, READER)[0].answers[0].text == ""


@pytest.mark.parametrize("curve", [{}, {"ceiling": 0.9, "power": 0.3}])
@pytest.mark.parametrize("no_answer", [False, True])
def test_an_abstention_scores_above_the_spans_that_it_ranks_above(curve, no_answer):
    logit = math.log(0.62**0.5 / (1 - 0.62**0.5))
    null = {"Bo": 0.8} if no_answer else None
    model = Scripted({"Bo": (logit, logit)}, null, no_answer=no_answer, abstain_below=0.8, **curve)
    nothing, best, second = model.answers("Bo x", top_k=3)
    assert (nothing.text, best.text) == ("", "Bo")
    assert 1 >= nothing.score > best.score > second.score


def test_a_model_can_be_told_always_to_answer():
    options = {"overrides": {"model.abstain_below": 1.0}}
    for name in ("bidaf.tar.gz", "exported_bidaf.tar.gz"):
        assert qa_plugin.load(RELEASED / name, **options)("Who?", FERRY)["answer"] == ""
        assert qa_plugin.load(RELEASED / name, no_answer=False, **options)("Who?", FERRY)["answer"]


def test_calibration_judges_each_temperature_by_its_own_answers():
    """B leads at temperature 1. Above 1.32, A's two mentions do, and A is mostly right."""
    model = Scripted({"A": (math.log(0.2), 0), "B": (math.log(0.5), 0)}, cloze=True)
    questions = [example("Who?", "A A B", gold=(Answer(text),)) for text in "AAAAAAAAAB"]
    found = calibration_of(model, questions)
    settings = {"temperature": found.temperature, **found.curve._asdict()}
    model.span_decoder = replace(model.span_decoder, **settings)
    (best,) = model.answers("A A B")
    assert (best.text, best.score) == ("A", pytest.approx(0.9, abs=0.05))


def test_weights_that_are_not_numbers_give_an_input_error(tmp_path):
    def spoiled(content):
        (tmp_path / "weights").write_bytes(content)
        weights = torch.load(tmp_path / "weights")
        nans = {name: w * math.nan if w.is_floating_point() else w for name, w in weights.items()}
        torch.save(nans, tmp_path / "weights")
        return (tmp_path / "weights").read_bytes()

    for name in ("bidaf", "seq2seq"):
        archive = rewritten(
            RELEASED / f"{name}.tar.gz", tmp_path / "nan.tar.gz", {"weights.th": spoiled}
        )
        with pytest.raises(InputError, match="not numbers"):
            qa_plugin.load(archive)("Who?", FERRY)
        results = predictor_of(archive).predict_batch_json(dev_inputs()[:2])
        assert [(r["id"], "not numbers" in r["error"]) for r in results] == [
            (line["id"], True) for line in dev_inputs()[:2]
        ]


def random_example(generator, passages, cloze):
    question = " ".join(
        generator.choices(["who", "rang", "river", "the", "?"], k=generator.randint(1, 40))
    )
    chosen = generator.choices(passages, k=generator.choice([1, 1, 2, 3]))
    priors = [generator.choice([0, 0, -2]) for _ in chosen]
    candidates = (Candidate("bo"), Candidate("al")) if cloze or generator.random() < 0.2 else None
    given = tuple(Passage(text, prior=prior) for text, prior in zip(chosen, priors, strict=True))
    return Example(question, given, candidates=candidates)


ARCHITECTURES = [
    "bidaf",
    "bidaf_cloze",
    "span_transformer",
    "homework/best",
    "pretrained_transformer",
    "seq2seq_transformer",
    "ablations/dynamic_attention",
    *(
        f"variants/{name}"
        for name in ("attentive_reader", "coattention", "self_attention", "seq2seq_lstm")
    ),
    *(f"{name}.tar.gz" for name in ("stock", "exported_bidaf", "exported_int8", "exported_stock")),
]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_result_does_not_depend_on_what_else_is_in_its_batch(tmp_path, name):
    if name.endswith(".tar.gz"):
        predictor = predictor_of(RELEASED / name, {"model.precision": "fp32"})
        model, reader = predictor._model, predictor.reader
    else:
        windows = "{ beam_search+: { max_steps: 4 } }" if "seq" in name else "{}"
        windows = (
            "{ windows+: { size: 24, overlap: 6 } }"
            if "cloze" not in name and "seq" not in name
            else windows
        )
        knobs = "exact_match:: true, copy:: true, beam_size:: 2" + ", no_answer:: true" * (
            "seq" not in name
        )
        data = "train_data_path: 'fixtures/squad/dev.json', dataset_reader+: { type: 'qa_squad' }"
        model, reader = untrained(tmp_path, name, f"{{ {knobs}, {data}, model+: {windows} }}")

    generator = random.Random(name)
    words = ["the", "river", "bridge", "rang", "in", "1932", ".", "it", "zxq", "Zxq", "x" * 60]
    # Few passages, and some of one length, so that rows share them or only seem to.
    passages = [" ".join(["bo", *generator.choices(words, k=k), "al"]) for k in (1, 1, 1, 9, 70)]
    for _ in range(3):
        batch = [random_example(generator, passages, "cloze" in name) for _ in range(12)]
        first, others = Passage(passages[0]), map(Passage, passages[1:3] * 3)
        batch += [
            Example("who ?", (first, other), candidates=(Candidate("al"),)) for other in others
        ]
        for one, together in zip(batch, predictions_of(batch, model, reader, 3), strict=True):
            (alone,) = predictions_of([one], model, reader, 3)
            scores = [[answer.score for answer in each.answers] for each in (alone, together)]
            assert scores[1] == pytest.approx(scores[0], rel=2e-3, abs=1e-7)
            assert together.answers[0].text == alone.answers[0].text or _tied(*scores[0][:2])
            for key, probs in alone.token_probs.items():
                assert together.token_probs[key] == pytest.approx(probs, abs=1e-5)


def _tied(first, second=0):
    return first == pytest.approx(second, rel=1e-4)


def test_an_abstention_scores_how_often_abstaining_was_right():
    model = Scripted({"Bo": (1, 1)}, {"Bo": 40.0}, no_answer=True)
    golds = [()] * 80 + [(Answer("Bo"),)] * 20
    found = calibration_of(model, [example("Who?", "Bo rang", gold=gold) for gold in golds])
    model.span_decoder = replace(model.span_decoder, **found.settings())
    best = model.answers("Bo rang")[0]
    assert (best.text, best.score) == ("", pytest.approx(0.8, abs=0.02))
