"""Loss and decoding against brute force, and on logits chosen so that no model's skill matters."""

import math
from itertools import product

import pytest
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary

from qa_plugin.core.types import Answer, Candidate
from qa_plugin.data.indexers import EntityIndexer, WordIndexer
from qa_plugin.data.squad import SquadReader
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.nn.spans import SpanScores
from qa_plugin.nn.windows import MentionWindows, SlidingWindows
from tests.support import batch_of, example

READER = SquadReader(token_indexers={"words": WordIndexer(), "entities": EntityIndexer()})


class Scripted(ExtractiveModel):
    """Gives each word fixed start and end logits; a window's null logit is its words' lowest."""

    def __init__(self, logits, null=None, cloze=False, **kwargs):
        super().__init__(Vocabulary(tokens_to_add={"tokens": list(logits)}), **kwargs)
        self.table = torch.nn.Parameter(torch.tensor([(0.0, 0.0), (0.0, 0.0), *logits.values()]))
        self.null = null and torch.tensor([99.0, 99.0, *(null.get(w, 99.0) for w in logits)])
        self.cloze = cloze
        self.eval()

    def score(self, rows):
        ids = rows.words["words"]["tokens"][0][rows.passage.row_slots]
        logits = self.table[ids][:, :, None, : 1 if self.cloze else 2]
        return (
            [logits]
            if self.null is None
            else [logits, self.null[ids].amin(1)[:, None].expand(-1, 2)]
        )

    def answers(self, *passages, top_k=1, question="Who?", **rest):
        return self(batch_of([example(question, *passages, **rest)], self, READER), top_k)[
            "answers"
        ][0]


@pytest.mark.parametrize("seed", range(20))
def test_top_k_and_loss_equal_enumeration(seed):
    torch.manual_seed(seed)
    logits, lengths, longest = 3 * torch.randn(3, 9, 2), [9, 5, 1], seed % 10 + 1
    passage_index = (torch.arange(9) >= 4).long().expand(3, -1)
    scores = SpanScores(
        logits, torch.arange(9) < torch.tensor(lengths)[:, None], None, passage_index
    )
    gold = [[(1, 3), (4, 9)], [], [(0, 1)]]
    for row, length in enumerate(lengths):
        start, end = logits[row, :length].softmax(0).t().tolist()
        spans = [
            (i, j + 1, start[i] * end[j])
            for i, j in product(range(length), repeat=2)
            if 0 <= j - i < longest and (i >= 4) == (j >= 4)
        ]
        expected = sorted(spans, key=lambda span: -span[2])[:12]
        assert scores.top_k(12, longest)[row] == [
            pytest.approx(span, rel=1e-4) for span in expected
        ]
        chances = [start[i] * end[j - 1] for i, j in gold[row]]
        assert scores.loss(gold)[row] == pytest.approx(-math.log(sum(chances) or 1), abs=1e-4)
        assert scores.loss(gold, each=True)[row] == pytest.approx(
            -sum(map(math.log, chances)), abs=1e-4
        )


def test_spans_rank_by_the_product_of_their_probabilities():
    scores = SpanScores(
        torch.tensor([[[0.7, 0.4], [0.3, 0.6]]]).log(), torch.ones(1, 2, dtype=bool)
    )
    expected = [(0, 2, 0.42), (0, 1, 0.28), (1, 2, 0.18)]
    assert scores.top_k(9, 30)[0] == [pytest.approx(span) for span in expected]


def test_the_n_best_neither_repeats_nor_comes_up_short():
    model = Scripted({"red": (2, 1), "green": (1, 0.5), "blue": (0.2, 0.1)})
    for k, count in [(5, 5), (50, 6)]:
        texts = [answer.text for answer in model.answers("red green blue", top_k=k)]
        assert len(set(texts)) == len(texts) == count
    assert model.answers("red green blue") == model.answers("red green blue", top_k=20)[:1]
    assert len({a.text for a in model.answers(*["red"] * 40, "green blue", top_k=4)}) == 4


def test_scores_compare_across_passages_in_either_order():
    model = Scripted({"1932": (5, 5)})
    passages = ["Rain.", "The bridge opened in 1932."]
    (forward,), (backward,) = model.answers(*passages), model.answers(*reversed(passages))
    assert (forward.text, forward.start, forward.passage_index) == ("1932", 21, 1)
    assert (backward.passage_index, backward.score) == (0, pytest.approx(forward.score))


def test_no_span_crosses_from_one_passage_to_the_next():
    model = Scripted({"left": (9, 0), "right": (0, 8)})
    assert model.answers("go left", "", "right now")[0].text == "left"


def test_an_answer_is_reachable_whole_at_every_position():
    model = Scripted({"from": (9, 0), "to": (0, 9)}, windows=SlidingWindows(size=32, overlap=24))
    for position in range(196):
        passage = "x " * position + "from a b c to" + " x" * (195 - position)
        (answer,) = model.answers(passage, question="a " * 12)
        assert (answer.text, answer.start) == ("from a b c to", 2 * position)


@pytest.mark.parametrize(("size", "overlap"), [(1, 0), (2, 1), (7, 3), (32, 24), (10, 0)])
def test_windows_keep_each_token_once(size, overlap):
    for length in range(1, 70):
        tokenized = READER.tokenize(example("Who?", "x " * length, "y y y"))
        windows = list(SlidingWindows(size, overlap).windows(tokenized))
        assert [t for w in windows for t in range(w.keep_start, w.keep_end)] == list(
            range(length + 3)
        )
        assert all(
            w.start <= w.keep_start and w.keep_end <= w.end <= w.start + size for w in windows
        )
        assert not any(w.start < length < w.end for w in windows)


def test_windows_that_cannot_advance_are_refused():
    with pytest.raises(ConfigurationError, match="overlap"):
        SlidingWindows(size=32, overlap=32)


def test_training_caps_the_windows_and_keeps_the_gold_one():
    tokenized = READER.tokenize(
        example("Who?", "x " * 500 + "Bo" + " x" * 500, gold=(Answer("Bo"),))
    )
    for _ in range(5):
        windows = SlidingWindows(20, 4, max_training_windows=2).training_windows(tokenized)
        assert len(windows) == 2
        assert any(w.keep_start <= 500 < w.keep_end for w in windows)


def test_the_last_of_200_000_words_can_answer():
    (answer,) = Scripted({"Bo": (20, 20)}).answers("x " * 199_999 + "Bo")
    assert (answer.text, answer.start) == ("Bo", 399_998)


def test_cloze_takes_the_best_entity_and_not_the_best_mention():
    class ByEntity(Scripted):
        def score(self, rows):
            entities = rows.words["entities"]["entities"][0][rows.passage.row_slots]
            return [torch.tensor([99.0, 0.3, 0.4]).log()[entities][:, :, None, None]]

    model = ByEntity({}, cloze=True, windows=MentionWindows(3))
    candidates, gold = (Candidate("@entity1"), Candidate("@entity2")), (Answer("@entity1"),)
    question = example(
        "@placeholder won", "@entity1 met @entity2 , @entity1 won", candidates=candidates, gold=gold
    )
    output = model(batch_of([question], model, READER), 5)
    expected = [("@entity1", pytest.approx(0.6)), ("@entity2", pytest.approx(0.4))]
    assert [(answer.text, answer.score) for answer in output["answers"][0]] == expected
    assert output["loss"].item() == pytest.approx(-math.log(0.6))


def test_cloze_windows_are_centred_on_whole_mentions():
    text = "New York " + "x " * 20 + "York x Yorkshire"
    candidates = Candidate("York"), Candidate("New York")
    tokenized = READER.tokenize(example("@placeholder", text, candidates=candidates))
    assert list(MentionWindows(19).windows(tokenized)) == [(0, 10, 0, 1), (12, 24, 21, 22)]
    assert tokenized.answer(0, 1, 1.0).text == "New York"


def test_most_training_batches_read_an_excerpt_around_the_answer():
    plan = SlidingWindows(excerpt=20)
    words = [f"w{i}" for i in range(100)]
    examples = [
        READER.tokenize(example("Which?", " ".join(words), gold=gold))
        for gold in [
            *((Answer(words[i]),) for i in (0, 50, 99)),
            (Answer(" ".join(words[:30])),),
            (),
        ]
    ]
    batches = [plan.training_batch(examples) for _ in range(200)]
    whole = [[(0, 100, 0, 100)]]
    cut = [batch for batch in batches if batch != whole * 5]
    assert 130 < len(cut) < 170
    assert all(b[0] == [(0, 20, 0, 20)] and b[2] == [(80, 100, 80, 100)] for b in cut)
    assert all(b[3:4] == whole and b[4][0].end - b[4][0].start == 20 for b in cut)
    assert {batch[1][0].start for batch in cut} == set(range(35, 47))
