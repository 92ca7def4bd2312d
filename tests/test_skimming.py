import random

import numpy
import pytest

import qa_plugin
from qa_plugin.core.bundle import DEFAULT_ARCHIVE, SHIPPED_ARCHIVE
from qa_plugin.core.types import Answer, Candidate
from qa_plugin.data.readers import SquadReader
from qa_plugin.models.windows import SlidingWindows
from qa_plugin.reading.scorer import QuestionLogits
from qa_plugin.reading.skimming import MOST_CHARACTERS
from qa_plugin.reading.spans import SpanDistribution
from qa_plugin.text.sentences import SENTENCE
from tests.support import dev_examples, example, untrained

NEEDLE = "The lighthouse at Skerry Point was first lit in 1964."
QUESTION = "When was the lighthouse at Skerry Point first lit?"
HAY = list(dict.fromkeys(each.passages[0].text for each in dev_examples()))
FILLER = "Otters swim. " * 300  # more than is ever read
tokenize = SquadReader().tokenize


def haystack(copies, place=0.6):
    paragraphs = HAY * copies
    paragraphs.insert(int(place * len(paragraphs)), NEEDLE)
    return "\n\n".join(paragraphs)


def text_read(windows, tokenized):
    return " ".join(word for window in windows for word in window.words(tokenized))


@pytest.mark.parametrize(
    "sentences",
    [
        ["It was built by Dr. Ana Holt in St. Ives in 1964.", "It stands."],
        ["J. R. Lind left the U.S. in May, e.g. by ship.", "Why?", "See Fig. 2 and No. 5."],
        ["It fell in 1871.[3]", 'She said "no."', "灯台です。", "Yes"],
    ],
)
def test_sentences_end_at_full_stops_and_not_at_abbreviations(sentences):
    assert SENTENCE.findall(" ".join(sentences)) == sentences


def test_what_is_read_of_a_long_passage_is_bounded_and_has_the_answer():
    for copies in (3, 60):
        tokenized = tokenize(example(QUESTION, haystack(copies)))
        read = text_read(SlidingWindows(overlap=0).to_read(tokenized), tokenized)
        assert "first lit in 1964" in read
        assert len(read.replace(" ", "")) <= MOST_CHARACTERS


@pytest.mark.parametrize(
    "asked",
    [
        example(QUESTION, HAY[0] + " " + NEEDLE),
        example(QUESTION, haystack(3), candidates=(Candidate("1964"),)),
        example("灯台はいつ点灯しましたか", haystack(3)),
    ],
    ids=["short", "candidates", "no word in common"],
)
def test_by_default_these_are_read_whole(asked):
    tokenized, plan = tokenize(asked), SlidingWindows()
    assert list(plan.to_read(tokenized)) == list(plan.windows(tokenized))


def test_skimmed_windows_keep_each_token_once_and_stay_within_a_passage():
    generator = random.Random(0)
    for asked in generator.sample(dev_examples(), 15):
        asked_of = [passage.text for passage in asked.passages]
        tokenized = tokenize(
            example(asked.question, *generator.sample(HAY, 3), " ", *asked_of, FILLER)
        )
        size = generator.randint(4, 40)
        windows = SlidingWindows(size, generator.randrange(size), skim=True).skimmed(tokenized)
        kept = [token for window in windows for token in window.kept()]
        assert kept == sorted(set(kept)) == windows[0].skimmed.tolist()
        for window in windows:
            assert len({tokenized.passage_at(token) for token in window.positions()}) == 1
            assert window.words(tokenized) == [tokenized.words()[i] for i in window.positions()]


def test_skimming_gives_the_logits_of_a_passage_of_only_those_sentences(tmp_path):
    model, reader = untrained(tmp_path, "bidaf")
    model.plan.skim = True
    engine = model.engine(reader)
    whole = engine.tokenize(example(QUESTION, f"{HAY[0]} {NEEDLE} {HAY[1]} {NEEDLE}"))
    (skimmed,) = engine.logits([whole])
    read = numpy.isfinite(skimmed.tokens[:, 0])
    assert 0 < read.mean() < 0.5 and numpy.diff(read).sum() > 2

    engine.set_skim(False)
    short = engine.tokenize(example(QUESTION, " ".join(numpy.array(whole.words())[read])))
    assert numpy.allclose(skimmed.tokens[read], engine.logits([short])[0].tokens, atol=0.02)


def test_training_reads_an_answer_that_skimming_would_miss():
    text = haystack(3) + "\n\nOtters swim."
    tokenized = tokenize(example(QUESTION, text, gold=(Answer("Otters"),)))
    plan = SlidingWindows()
    assert "Otters" not in text_read(plan.to_read(tokenized), tokenized)
    assert "Otters swim" in text_read(plan.training_batch([tokenized])[0], tokenized)


@pytest.mark.parametrize("archive", [DEFAULT_ARCHIVE, SHIPPED_ARCHIVE], ids=lambda path: path.name)
def test_offsets_index_the_whole_text_and_skimming_can_be_switched_off(archive):
    text = haystack(3)
    for skim in (None, False):
        result = qa_plugin.load(archive, skim=skim)(
            {"question": QUESTION, "passage": text, "per_token": True}
        )
        assert text[result["start"] : result["end"]] == result["answer"] == "1964"
        assert (numpy.mean(numpy.array(result["start_probs"]) > 0) < 0.5) == (skim is None)


def test_an_unrelated_question_does_not_make_it_read_everything():
    tokenized = tokenize(example("Who approved the budget?", haystack(20)))
    assert len(text_read(SlidingWindows().to_read(tokenized), tokenized)) < 2 * MOST_CHARACTERS


def test_no_answer_reaches_across_text_that_was_not_read():
    tokenized = tokenize(example("Who?", "a b c d e"))
    logits = numpy.array([[9, 0], [0, 1], [-numpy.inf] * 2, [0, 0], [0, 9]], float)
    spans = SpanDistribution(QuestionLogits(logits, None), tokenized)
    assert sorted(spans.ranked(30)) == [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]
