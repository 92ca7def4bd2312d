import math
from dataclasses import replace
from itertools import product

import pytest
import torch
from allennlp.common import Lazy, Params
from allennlp.nn.beam_search import BeamSearch

from qa_plugin.core.types import Answer
from qa_plugin.nn.decoders import Decoder
from qa_plugin.nn.interaction import Encoded
from qa_plugin.nn.writer import BOUNDARY, Writer
from tests.support import batch_of, example, predictor_of, untrained

DECODERS = [
    {"type": "qa_transformer", "num_layers": 2, "num_heads": 2, "hidden_dim": 8},
    {"type": "qa_lstm", "attention": "bilinear"},
]


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("copy", [False, True])
def test_cached_beam_search_finds_what_enumeration_without_a_cache_does(decoder, copy):
    writer = Writer(8, 4, 1, Lazy(Decoder, Params(decoder)), copy).eval()
    ids = torch.tensor([[2, 5, 3, 2], [4, 3, 0, 0]]) if copy else torch.ones(2, 4, dtype=int)
    states = torch.randn(2, 4, 8)
    memory = writer.memory(Encoded(states, ids > 0), states, ids)
    search = BeamSearch(BOUNDARY, max_steps=3, beam_size=4)
    beams, scores = search.search(
        torch.zeros(2, dtype=int), {}, lambda p, s: writer.step(p, memory, s)
    )

    for row in range(2):
        own = {name: tensor[row : row + 1] for name, tensor in memory.items()}
        answers = [
            a for n in range(3) for a in product({2, 3, *ids[row].tolist()} - {0, 1}, repeat=n)
        ]
        exact = {a: -writer.loss(torch.tensor([[*a, BOUNDARY]]), own).item() for a in answers}
        assert sum(map(math.exp, exact.values())) < 1
        finished = {
            tuple(beam[: beam.index(BOUNDARY)]): score
            for beam, score in zip(beams[row].tolist(), scores[row].tolist(), strict=True)
            if BOUNDARY in beam
        }
        assert finished == {answer: pytest.approx(exact[answer], abs=1e-4) for answer in finished}
        # The unfinished beams must have been scored step by step as well.
        for beam, score in zip(beams[row], scores[row].tolist(), strict=True):
            if BOUNDARY not in beam:
                state, total, previous = {}, 0, torch.zeros(1, dtype=int)
                for token in beam:
                    log_probs, state = writer.step(previous, own, state)
                    total, previous = total + log_probs[0, token].item(), token[None]
                assert total == pytest.approx(score, abs=1e-4)
                closing = writer.step(previous, own, state)[0][0, BOUNDARY].item()
                whole = -writer.loss(torch.tensor([[*beam.tolist(), BOUNDARY]]), own).item()
                assert total + closing == pytest.approx(whole, abs=1e-4)


def test_each_gold_answer_is_a_pair_and_each_question_one_prediction(tmp_path):
    model, reader = untrained(tmp_path, "seq2seq_transformer")
    gold = Answer("the river", 0, 9), Answer("river", 4, 9)
    question = example("What runs?", "the river runs")
    *apart, together = (
        model(batch_of([replace(question, gold=answers)], model, reader))
        for answers in (gold[:1], gold[1:], gold)
    )
    loss = together["loss"].item()
    assert loss == pytest.approx(sum(output["loss"].item() for output in apart), rel=1e-4)
    assert len(together["answers"]) == 1
    assert model.get_metrics()["perplexity"] == pytest.approx(math.exp(loss / 5), rel=1e-3)


def test_copying_answers_with_words_that_training_never_saw(archive_of):
    mixin = """{
      copy:: true, exact_match:: true, width:: 32, epochs:: 4, learning_rate:: 1e-2,
      dataset_reader+: { max_instances: null }, vocabulary: { min_count: { tokens: 3 } },
      batch_size:: 16, validation_data_path: null,
    }"""
    passage = "The Quorn Bridge was designed by Zxq Wvy and opened in 3141."
    predictor = predictor_of(archive_of("seq2seq_transformer", mixin))
    result = predictor.predict("When did the Quorn Bridge open?", passage)
    assert set(result["answer"].lower().split()) <= {"quorn", "zxq", "wvy", "3141"}
