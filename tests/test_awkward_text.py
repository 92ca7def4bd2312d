"""Text as it comes out of PDFs, web pages and other scripts."""

import random
import unicodedata

import pytest

import qa_plugin
from qa_plugin.core.bundle import SHIPPED_ARCHIVE
from qa_plugin.data.tokenizers import SpacyTokenizer, SubwordTokenizer
from qa_plugin.text.normalisation import normalised
from tests.encoders import FAMILIES, tiny_encoder


@pytest.fixture(scope="module")
def ask():
    return qa_plugin.load(SHIPPED_ARCHIVE, precision="fp32")


@pytest.mark.parametrize(
    "mark", ["[7]", "[12][13]", "[note 2]", "[citation needed]", "(7)", "{7}", "²", "†"]
)
def test_a_footnote_mark_is_no_part_of_the_answer(ask, mark):
    passage = f"The ferry sank in 1904.{mark} It was raised by Eva Lund.{mark} She kept it."
    results = ask(["When did the ferry sink?", "Who raised it?"], passage)
    assert [result["answer"] for result in results] == ["1904", "Eva Lund"]


@pytest.mark.parametrize("marked", ["Lund(4).", "Lund.4", "Lund,4–6", "1904(3).", "1904³."])
def test_other_marks_leave_the_word_whole(marked):
    assert SpacyTokenizer().align(marked).words[0] == marked[:4]


def test_a_mark_straight_after_a_word_splits_off_and_a_power_does_not():
    words = SpacyTokenizer().align("Lund[4] Lund² km² 10³").words
    assert words == ["Lund", "[", "4", "]", "Lund", "²", "km²", "10³"]


@pytest.mark.parametrize(
    "typed",
    [
        "The ﬁrst oﬃcer was Éva Lund",
        "The fi\u00adrst offi\u00adcer was E\u0301va Lund",
        "The \uff46\uff49\uff52\uff53\uff54 \U0001d428fficer\u00a0was\x00Éva Lu\u2060nd",
    ],
)
def test_what_looks_the_same_is_answered_the_same_at_its_own_offsets(ask, typed):
    rest = " and the cook was Bo Berg."
    question = "Who was the first officer?"
    clean, found = (
        ask(question, f"The first officer was Éva Lund{rest}"),
        ask(question, typed + rest),
    )
    assert found["score"] == pytest.approx(clean["score"])
    assert found["end"] == len(typed) and typed[found["start"] :] == found["answer"]
    assert typed[found["start"]] in "ÉE"


@pytest.mark.parametrize("family", FAMILIES)
def test_pretrained_tokenizers_read_the_same_normalised_text(family):
    align = SubwordTokenizer(tiny_encoder(family)).align
    assert align("the ﬁrst ri\u00adver").words == align("the first river").words


def test_normalising_gives_nfc_and_ordered_offsets_that_spell_it():
    generator, pieces = random.Random(0), [*"ae \u0301\u0308\u00ad\ufb01\u212b\u1107\u116e", "부"]
    for _ in range(500):
        text = "".join(generator.choices(pieces, k=12))
        plain = normalised(text)
        assert list(plain.starts) == sorted(plain.starts) and len(plain.ends) == len(plain.text)
        expected = text.replace("\u00ad", "").replace("\ufb01", "fi")
        assert unicodedata.normalize("NFD", plain.text) == unicodedata.normalize("NFD", expected)
        if "\u00ad" not in text:  # which may stand between a letter and its accent
            assert plain.text == unicodedata.normalize("NFC", expected)
        for letter, start, end in zip(plain.text, plain.starts, plain.ends, strict=True):
            assert letter in normalised(text[start:end]).text


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_korean_noun_can_be_returned_without_its_particle(ask, form):
    noun, passage = (unicodedata.normalize(form, text) for text in ("서울", "그는 서울에서 산다."))
    assert noun in [each["answer"] for each in ask("어디?", passage, top_k=1000)["answers"]]


@pytest.mark.classic
@pytest.mark.parametrize("language", ["zh", "ja", "ko", "th", "vi"])
def test_languages_with_a_segmenter_of_their_own_need_none(language):
    assert SpacyTokenizer(language).align("在京都 Kyoto, 2020").words[:4] == [*"在京都", "Kyoto"]


@pytest.mark.parametrize("kind", ["words", "roberta"])
def test_endless_marks_on_one_letter_make_no_endless_token(kind):
    """Work on one token grows with the square of its length."""
    tokenizer = SpacyTokenizer() if kind == "words" else SubwordTokenizer(tiny_encoder(kind))
    aligned = tokenizer.align("京" + "\u0301\u0316" * 1500)
    assert max(end - start for start, end in zip(aligned.starts, aligned.ends, strict=True)) < 200


def test_a_few_words_among_many_blanks_give_a_small_reply(ask):
    result = ask("Which?", (" " * 22_000).join(f"w{n}" for n in range(40)), top_k=1000)
    assert sorted(each["answer"] for each in result["answers"]) == sorted(
        f"w{n}" for n in range(40)
    )
