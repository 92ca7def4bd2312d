import math
from dataclasses import replace

import pytest
import torch
from allennlp.common import Lazy, Params
from allennlp.nn.beam_search import BeamSearch

from qa_plugin.core.types import Answer
from qa_plugin.nn.attend.interaction import Encoded
from qa_plugin.nn.decode.decoders import Decoder
from qa_plugin.nn.decode.generator import BOUNDARY, AnswerGenerator
from tests.support import batch_of, example, predictor_of, untrained

DECODERS = [
    {"type": "qa_transformer", "num_layers": 2, "num_heads": 2, "hidden_dim": 8},
    {"type": "qa_lstm", "attention": "bilinear"},
]


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("copy", [False, True])
def test_cached_beam_search_equals_one_written_out_without_a_cache(decoder, copy):
    writer = AnswerGenerator(8, 4, 1, Lazy(Decoder, Params(decoder)), copy).eval()
    ids = torch.tensor([[2, 5, 3, 2], [4, 3, 0, 0]]) if copy else torch.ones(2, 4, dtype=int)
    states = torch.randn(2, 4, 8)
    memory = writer.memory(Encoded(states, ids > 0), states, ids)
    search = BeamSearch(BOUNDARY, max_steps=3, beam_size=4)
    beams, scores = search.search(
        torch.zeros(2, dtype=int), {}, lambda p, s: writer.step(p, memory, s)
    )

    for row in range(2):
        own = {name: tensor[row : row + 1] for name, tensor in memory.items()}
        tokens = {BOUNDARY, 2, 3, *(ids[row].tolist() if copy else ())}
        expected = {(): 0.0}
        for _ in range(3):
            longer = {
                (*answer, token): score + next_log_prob(writer, own, answer, token)
                for answer, score in expected.items()
                for token in ([BOUNDARY] if BOUNDARY in answer else tokens)
            }
            expected = dict(sorted(longer.items(), key=lambda pair: -pair[1])[:4])
        assert [tuple(beam) for beam in beams[row].tolist()] == list(expected)
        assert scores[row].tolist() == pytest.approx(list(expected.values()), abs=1e-4)


def next_log_prob(writer, memory, answer, token):
    """By the loss, which reads whole answers at once and keeps no cache."""
    if BOUNDARY in answer:
        return 0.0

    def log_prob(tokens):  # a row that is not closed ends with its last token
        return -writer.loss(torch.tensor([tokens]), memory).item() if tokens else 0.0

    return log_prob([*answer, token]) - log_prob(list(answer))


def test_each_gold_answer_is_a_pair_and_each_question_one_prediction(tmp_path):
    model, reader = untrained(tmp_path, "seq2seq_transformer")
    gold = Answer("the river", 0, 9), Answer("river", 4, 9)
    question = example("What runs?", "the river runs")
    *apart, together = (
        model(batch_of([replace(question, gold=answers)], reader))
        for answers in (gold[:1], gold[1:], gold)
    )
    loss = together["loss"].item()
    assert loss == pytest.approx(sum(output["loss"].item() for output in apart), rel=1e-4)
    assert len(together["answer"]) == 1
    assert model.get_metrics()["perplexity"] == pytest.approx(math.exp(loss / 5), rel=1e-3)


def test_copying_answers_with_words_that_training_never_saw(archive_of):
    mixin = """{
      copy:: true, exact_match:: true, width:: 32, epochs:: 4, learning_rate:: 1e-2,
      dataset_reader+: { max_instances: null }, vocabulary: { min_count: { tokens: 3 } },
      batch_size:: 16, validation_data_path: null,
    }"""
    predictor = predictor_of(archive_of("seq2seq_transformer", mixin))
    passage = "The Quorn Bridge was designed by Zxq Wvy and opened in 3141."
    result = predictor.predict("When did the Quorn Bridge open?", passage)
    assert result["answer"] and passage[result["start"] : result["end"]] == result["answer"]
    known = predictor._model.vocab.get_token_to_index_vocabulary()
    assert set(result["answer"].lower().split()).isdisjoint(known)
