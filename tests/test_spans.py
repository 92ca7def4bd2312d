"""Loss and decoding against brute force, and on logits chosen so that no model's skill matters."""

import math
from dataclasses import replace
from itertools import islice, product

import numpy
import pytest
import torch
from allennlp.data import Vocabulary

from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Answer, Candidate
from qa_plugin.data.indexers import EntityIndexer, WordIndexer
from qa_plugin.data.readers import SquadReader
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.windows import MentionWindows, SlidingWindows
from qa_plugin.nn.decode.span_loss import span_losses
from qa_plugin.reading.calibration import fit
from qa_plugin.reading.rows import in_chunks, rows_of
from qa_plugin.reading.scorer import Logits, QuestionLogits
from qa_plugin.reading.skimming import excerpt_tokens
from qa_plugin.reading.spans import SpanDistribution
from qa_plugin.reading.windows import Window
from tests.support import batch_of, example, predictions_of

READER = SquadReader(token_indexers={"words": WordIndexer(), "entities": EntityIndexer()})


class Scripted(ExtractiveModel):
    """Gives each word fixed start and end logits; a window's null logit is its words' lowest."""

    def __init__(self, logits, null=None, cloze=False, **kwargs):
        super().__init__(Vocabulary(tokens_to_add={"tokens": list(logits)}), **kwargs)
        self.table = torch.nn.Parameter(torch.tensor([(0.0, 0.0), (0.0, 0.0), *logits.values()]))
        self.null = null and torch.tensor([99.0, 99.0, *(null.get(w, 99.0) for w in logits)])
        self.span_decoder = replace(self.span_decoder, cloze=cloze)
        self.eval()

    def score(self, rows):
        ids = rows.words["words"]["tokens"][0][rows.passage.row_slots]
        logits = self.table[ids][:, :, None, : 1 if self.cloze else 2]
        null = None if self.null is None else self.null[ids].amin(1)[:, None].expand(-1, 2)
        return Logits(logits, null)

    def answers(self, *passages, top_k=1, question="Who?", **rest):
        return predictions_of([example(question, *passages, **rest)], self, READER, top_k)[
            0
        ].answers


def calibration_of(model, questions):
    engine, tokenized = model.engine(READER), list(map(READER.tokenize, questions))
    return fit(engine.decoder, zip(tokenized, engine.logits(tokenized), strict=True))


def distribution(logits, *lengths):
    tokenized = READER.tokenize(example("Who?", *("x " * length for length in lengths)))
    return SpanDistribution(QuestionLogits(numpy.asarray(logits), None), tokenized)


@pytest.mark.parametrize("seed", range(20))
def test_ranking_and_loss_equal_enumeration(seed):
    torch.manual_seed(seed)
    logits, lengths, longest = 3 * torch.randn(3, 30, 2), [30, 5, 1], seed % 10 + 1
    mask = torch.arange(30) < torch.tensor(lengths)[:, None]
    gold = [[(1, 3), (4, 9)], [], [(0, 1)]]
    for row, length in enumerate(lengths):
        start, end = logits[row, :length].double().softmax(0).t().tolist()
        chance_of = {
            (i, j + 1): start[i] * end[j]
            for i, j in product(range(length), repeat=2)
            if 0 <= j - i < longest and (i >= 4) == (j >= 4)
        }
        spans = distribution(logits[row, :length], min(4, length), max(0, length - 4))
        assert list(spans.ranked(longest)) == sorted(chance_of, key=lambda s: -chance_of[s])
        assert {span: spans.probability([span]) for span in chance_of} == pytest.approx(chance_of)

        chances = [start[i] * end[j - 1] for i, j in gold[row]]
        together, apart = (span_losses(logits, mask, None, gold, per_answer=p) for p in (0, 1))
        assert together[row] == pytest.approx(-math.log(sum(chances) or 1), abs=1e-4)
        assert apart[row] == pytest.approx(-sum(map(math.log, chances)), abs=1e-4)


def test_tied_spans_each_come_once():
    ranked = list(distribution(numpy.zeros((40, 2)), 40).ranked(5))
    assert len(ranked) == len(set(ranked)) == 40 + 39 + 38 + 37 + 36


def test_spans_rank_by_the_product_of_their_probabilities():
    spans = distribution(numpy.log([[0.7, 0.4], [0.3, 0.6]]), 2)
    found = [(*span, spans.probability([span])) for span in islice(spans.ranked(30), 9)]
    assert found == [pytest.approx(span) for span in [(0, 2, 0.42), (0, 1, 0.28), (1, 2, 0.18)]]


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
    with pytest.raises(InputError, match="overlap"):
        SlidingWindows(size=32, overlap=32)


def test_training_caps_the_windows_and_keeps_the_gold_one():
    tokenized = READER.tokenize(
        example("Who?", "x " * 500 + "Bo" + " x" * 500, gold=(Answer("Bo"),))
    )
    for _ in range(5):
        windows = SlidingWindows(20, 4, max_training_windows=2).training_windows(tokenized)
        assert len(windows) == 2
        assert any(w.keep_start <= 500 < w.keep_end for w in windows)


def test_a_chunk_is_bounded_by_its_questions_as_well_as_its_windows():
    long, short = (READER.tokenize(example(q, *["a"] * 1000)) for q in ("a " * 1000, "Who?"))
    examples = [long, READER.tokenize(example("Who?", "a " * 900)), *[short] * 9]
    chunks = in_chunks(examples, rows_of(map(SlidingWindows(1000).windows, examples)), 2, 4096)
    assert sum(map(len, chunks)) == 10_001
    for chunk in chunks:
        question = max(len(examples[row.question].question) for row in chunk)
        window = max(row.window.end - row.window.start for row in chunk)
        assert len(chunk) * (question + window) <= 3 * 4096


def test_the_last_of_200_000_words_can_answer():
    (answer,) = Scripted({"Bo": (20, 20)}).answers("x " * 199_999 + "Bo")
    assert (answer.text, answer.start) == ("Bo", 399_998)


def test_cloze_takes_the_best_entity_and_not_the_best_mention():
    class ByEntity(Scripted):
        def score(self, rows):
            entities = rows.words["entities"]["entities"][0][rows.passage.row_slots]
            return Logits(torch.tensor([99.0, 0.3, 0.4]).log()[entities][:, :, None, None])

    model = ByEntity({}, cloze=True, windows=MentionWindows(3))
    candidates, gold = (Candidate("@entity1"), Candidate("@entity2")), (Answer("@entity1"),)
    question = example(
        "@placeholder won", "@entity1 met @entity2 , @entity1 won", candidates=candidates, gold=gold
    )
    output = model(batch_of([question], READER))
    (prediction,) = predictions_of([question], model, READER, top_k=5)
    expected = [("@entity1", pytest.approx(0.6)), ("@entity2", pytest.approx(0.4))]
    assert [(answer.text, answer.score) for answer in prediction.answers] == expected
    assert output["loss"].item() == pytest.approx(-math.log(0.6))


def test_cloze_windows_are_centred_on_whole_mentions():
    text = "New York " + "x " * 20 + "York x Yorkshire"
    candidates = Candidate("York"), Candidate("New York")
    tokenized = READER.tokenize(example("@placeholder", text, candidates=candidates))
    assert list(MentionWindows(19).windows(tokenized)) == [
        Window(0, 10, 0, 1),
        Window(12, 24, 21, 22),
    ]
    assert tokenized.answer(0, 1, 1.0).text == "New York"


def test_most_training_batches_read_the_answers_sentence_and_its_rivals():
    filler, rival, own = "Rain fell on the hills. " * 5, "Al rang a bell.", "Then Bo did so."
    passage, plan = f"{filler}{rival} {filler}{own} {filler}", SlidingWindows(excerpt=10)
    golds = (Answer("Bo"),), (), (Answer(f"{rival} Rain fell"),)
    examples = [READER.tokenize(example("Who rang a bell?", passage, gold=gold)) for gold in golds]
    batches = [plan.training_batch(examples) for _ in range(200)]
    cut = [batch for batch in batches if batch[0][0].skimmed is not None]
    assert 130 < len(cut) < 170

    answerable, unanswerable, long_answer = (w.words(examples[0]) for (w,) in cut[0])
    assert " ".join(answerable) == "Al rang a bell . Then Bo did so ."
    assert len(unanswerable) == 10 and "Al rang a bell ." in " ".join(unanswerable)
    assert long_answer == examples[0].words()


def test_an_excerpt_of_one_long_sentence_keeps_its_answer():
    words = [f"w{i}" for i in range(100)]
    for word in words[::9]:
        tokenized = READER.tokenize(example("Which?", " ".join(words), gold=(Answer(word),)))
        kept = [words[token] for token in excerpt_tokens(tokenized, tokenized.gold_spans[0], 20)]
        assert word in kept and len(kept) == 20 and " ".join(kept) in " ".join(words)
