"""
A cloze question as a pretrained reader can read it. Such a reader has never met `@entity7`, so
each entity gets a made-up name of one word piece, and the blank becomes a question word.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, cycle
from typing import Any

import numpy
import regex

from qa_plugin.core.alignment import Alignment, Token
from qa_plugin.core.entities import ENTITY_ID, PLACEHOLDER, entity_number
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.text.candidates import NO_CANDIDATE, anonymise
from qa_plugin.text.tokenizer import TextTokenizer
from qa_plugin.text.words import UNSPACED

QUESTION_WORD = "what"
# A mention's logit is a weighted sum of three things.
READER_WEIGHT = 0.25  # of its start and end logits. A reader is too sure of a single mention
FREQUENCY_WEIGHT = 0.5  # of the log of its entity's number of mentions
IN_QUESTION_WEIGHT = -2.0  # of the question's naming that entity, which is then seldom the answer

# Most suit a person and a place alike, since an entity may be either.
NAMES = """
Jordan Austin Lincoln Madison Hamilton Jackson Morgan Franklin Nelson Marshall Warren Wilson Douglas
Russell Harrison Monroe Preston Sydney Victoria Charlotte Florence Kent Stanley Lawrence Chester
Milton Dayton Logan Tyler Parker Carson Hudson Clayton Newton Sherman Raleigh Houston Dallas Orlando
Cleveland Columbus Jefferson Montgomery Wellington Kingston Richmond Bradford Bedford Durham Windsor
Lancaster Salem Aurora Augusta Helena Regina Eugene Irving Arlington Hampton Norton Barton Dalton
Fulton Auburn Camden Dover Kelly Murray Perry Riley Spencer Taylor Wallace Webster Wayne Bailey
Baker Bennett Bradley Campbell Carter Cooper Crawford Dixon Duncan Elliott Ellis Evans Ferguson
Fisher Fletcher Foster Fraser Gibson Gordon Graham Griffin Harper Harvey Hayes Holmes Howard Hughes
"""


class StandInExample(TokenizedExample):
    """
    A cloze question in word pieces. `priors` is (passage tokens,), and is added to the logits:
    minus infinity keeps any token but an entity from answering.
    """

    __slots__ = ("priors",)
    priors: numpy.ndarray

    def entities(self) -> list[int]:
        return numpy.isfinite(self.priors).nonzero()[0].tolist()


class _WholeWords(TextTokenizer):
    """Mentions are found among words: among pieces, "Al" would be found in "Alpine"."""

    _WORD = regex.compile(rf"{ENTITY_ID.pattern}|{PLACEHOLDER}|[^\W{UNSPACED}]+|\S")

    def split(self, text: str) -> Iterator[Token]:
        return ((word[0], *word.span()) for word in self._WORD.finditer(text))


def with_stand_ins(
    example: Example, texts: Sequence[Alignment], piece_of: Callable[[str], str]
) -> StandInExample:
    """`texts` are the question and the passages in word pieces. `piece_of` spells a word as one."""
    in_words = [_WholeWords().align(text.text) for text in texts]
    hidden = anonymise(in_words[0], in_words[1:], example.candidates)
    words = dict.fromkeys(chain(*(text.words for text in hidden)))
    entities = [word for word in words if entity_number(word) is not None]

    # Names come round again only in an article with over a hundred entities.
    names = [name for name in NAMES.split() if name not in words] or NAMES.split()
    pieces = dict(zip(entities, map(piece_of, cycle(names)), strict=False))
    blank = {PLACEHOLDER: piece_of(QUESTION_WORD)}
    question = _substituted(texts[0], hidden[0], pieces | blank)
    passages = [_substituted(*pair, pieces) for pair in zip(texts[1:], hidden[1:], strict=True)]

    tokenized = StandInExample(example, question, passages)
    tokenized.priors = _priors(tokenized, hidden[0], hidden[1:])
    if len(tokenized) and not tokenized.entities():  # an empty passage has its own message
        raise InputError(NO_CANDIDATE)
    return tokenized


def mention_logits(logits: Any, priors: Any) -> Any:
    """(..., 2) and (...) -> (..., 1), as arrays for the decoder or as tensors for the loss."""
    return (READER_WEIGHT * logits.sum(-1) + priors)[..., None]


def _priors(
    tokenized: TokenizedExample, question: Alignment, passages: Sequence[Alignment]
) -> numpy.ndarray:
    """From the texts in anonymised words."""
    priors = numpy.full(len(tokenized), -numpy.inf, numpy.float32)
    asked, counts = set(question.words), Counter(chain(*(text.words for text in passages)))
    for index, text in enumerate(passages):
        for word, start, end in _tokens(text):
            if entity_number(word) is not None:
                own = tokenized.passages[index].to_tokens(start, end)
                token, _ = tokenized.across_passages(index, own)
                frequency = FREQUENCY_WEIGHT * math.log(counts[word])
                priors[token] = frequency + IN_QUESTION_WEIGHT * (word in asked)
    return priors


def _substituted(in_pieces: Alignment, in_words: Alignment, pieces: dict[str, str]) -> Alignment:
    """Each word that is a key of `pieces` becomes that piece, and keeps its own characters."""
    new = [(pieces[word], start, end) for word, start, end in _tokens(in_words) if word in pieces]
    gone = {token for _, start, end in new for token in range(*in_pieces.to_tokens(start, end))}
    kept = [token for number, token in enumerate(_tokens(in_pieces)) if number not in gone]
    return Alignment.of(in_pieces.text, sorted(kept + new, key=lambda token: token[1]))


def _tokens(text: Alignment) -> Iterator[Token]:
    return zip(text.words, text.starts, text.ends, strict=True)
