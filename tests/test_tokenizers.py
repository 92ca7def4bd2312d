import pickle
import random

import pytest
import spacy

from qa_plugin.core.alignment import Alignment
from qa_plugin.data.readers import SquadReader
from qa_plugin.data.tokenizers import BpeTokenizer, SpacyTokenizer, SubwordTokenizer
from tests.encoders import FAMILIES, tiny_encoder
from tests.support import dev_inputs, real_data

SCIENTIST = "\U0001f469\u200d\U0001f52c Zoe\u0308 met \u0130pek in \u0141\u00f3d\u017a."


@pytest.fixture(scope="module", params=["spacy", "lower case", "bpe", *FAMILIES])
def tokenizer(request, tmp_path_factory):
    if request.param in FAMILIES:
        return SubwordTokenizer(tiny_encoder(request.param))
    if request.param != "bpe":
        return SpacyTokenizer(lowercase=request.param != "spacy")
    codes = tmp_path_factory.mktemp("bpe") / "codes"
    codes.write_text("#version: 0.2\no s\nl o</w>\nb o</w>\n")
    return BpeTokenizer(str(codes))


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("  Mira\r\n\r\nlives\u00a0in   Oslo. ", (21, 25)),
        (SCIENTIST, (4, 8)),
        (SCIENTIST, (21, 25)),
        ("Ida saw Bo.", (8, 10)),
        ("会議は京都で開かれた。", (3, 5)),
    ],
)
def test_an_answer_keeps_its_exact_place(tokenizer, text, place):
    aligned = tokenizer.align(text)
    assert aligned.to_characters(*aligned.to_tokens(*place)) == place


def test_tokens_are_ordered_and_cover_all_that_is_visible(tokenizer):
    generator = random.Random(0)
    for _ in range(300):
        text = "".join(generator.choices("aB1.,'-@ \t\n\u00a0\u0130ß京\u0308\U0001f469", k=30))
        aligned = tokenizer.align(text)
        places = list(zip(aligned.starts, aligned.ends, strict=True))
        assert places == sorted(places)
        assert all(text[start:end] == text[start:end].strip() != "" for start, end in places)
        covered = {index for start, end in places for index in range(start, end)}
        assert covered == {index for index, letter in enumerate(text) if not letter.isspace()}


def test_separate_accents_read_as_accented_letters():
    align = SpacyTokenizer().align
    assert align("Zoe\u0308-Ann").words == align("Zo\u00eb-Ann").words


def test_a_long_text_is_encoded_in_stretches_as_it_would_be_whole(tokenizer, monkeypatch):
    text = "  ".join(item["passage"] for item in dev_inputs()[::8])
    whole = tokenizer.align(text)
    monkeypatch.setattr("qa_plugin.text.subwords._STRETCH", 50)
    assert tokenizer.align(text) == whole


def test_blanks_make_no_tokens(tokenizer):
    assert tokenizer.align(" " * 5000 + "Who rang?").words == tokenizer.align("Who rang?").words
    assert len(tokenizer.align(" \n\u200b")) == 0


def test_a_tokenizer_can_go_to_a_spawned_worker(tokenizer):
    assert pickle.loads(pickle.dumps(tokenizer)).align("Oslo's") == tokenizer.align("Oslo's")


def test_pieces_join_into_words():
    aligned = Alignment.of_pieces(["at@@", "op", "the", "d@@", "ome", "@@"])
    assert aligned.text == "atop the dome @@"
    assert aligned.to_characters(3, 5) == (9, 13)
    assert list(aligned.find("dome")) == [(3, 5)]
    assert list(aligned.find("he")) == []


@pytest.mark.parametrize("language", ["de", "zh"])
def test_xquad_answers_are_covered_by_their_tokens(tokenizer, language):
    reader = SquadReader(tokenizer)
    for example in reader.examples(real_data(f"xquad/xquad.{language}.json.gz")):
        tokenized = reader.tokenize(example)
        answer = tokenized.answer(*tokenized.gold_spans[0])
        assert example.passages[0].text[answer.start : answer.end] == answer.text
        assert example.gold[0].text.strip() in answer.text


def test_the_short_cuts_give_spacys_own_tokens():
    theirs = spacy.blank("en").tokenizer
    words = {rule.rstrip(".") for rule in theirs.rules if rule.rstrip(".").isalpha()}
    words |= {"Oslo", "NASA", "I", "a", "McCoy", "km"}
    chunks = [word + stop for word in sorted(words) for stop in ("", *",.?;:")]
    ours = SpacyTokenizer()
    assert [list(ours.align(c).words) for c in chunks] == [
        [t.text for t in theirs(c)] for c in chunks
    ]
