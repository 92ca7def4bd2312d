"""A choice as a claim, and the sentences of the passage against which it is checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample, TokenizedQuestion
from qa_plugin.core.types import Example, Passage
from qa_plugin.formats.choices import ChoiceExample
from qa_plugin.reading.skimming import WEIGHTS, clues, sentences_of
from qa_plugin.reading.windows import Window
from qa_plugin.text.tokenizer import TextTokenizer

# An encoder that was trained on statements does better without the verb that only makes a question.
_EMPTY_VERB = re.compile(r"^(?:am|is|are|do|does)\s+", re.IGNORECASE)


class Claim(NamedTuple):
    """One row for a network: the claim stands in `tokenized` where a question would."""

    tokenized: TokenizedExample
    evidence: Window

    @property
    def tokens(self) -> int:
        return len(self.tokenized.question) + self.evidence.end


@dataclass
class TokenizedChoices(TokenizedQuestion):
    """Each of `options` has a claim. Of "no" and "yes", only the second has."""

    options: Sequence[str]
    claims: Sequence[Claim]

    def __len__(self) -> int:
        return max(claim.tokens for claim in self.claims)

    @property
    def size(self) -> int:
        return len(self.claims[0].tokenized) + sum(claim.tokens for claim in self.claims)


def tokenize_choices(
    example: ChoiceExample, tokenizer: TextTokenizer, passage_tokens: int
) -> TokenizedChoices:
    """Each claim gets at most `passage_tokens` of evidence."""
    passage = tokenizer.align(_unwrapped(example.passage))
    if not passage.words:
        raise InputError("the passage is empty")
    sentences = _sentences(passage, passage_tokens)
    claims = []
    for text in claim_texts(example):
        words = tokenizer.align(text)
        if not words.words:
            raise InputError("the question is empty")
        positions = _evidence(text, passage, sentences, passage_tokens)
        window = Window(0, len(positions), 0, len(positions), positions)
        as_question = Example(example.question, (Passage(passage.text),))
        claims.append(Claim(TokenizedExample(as_question, words, [passage]), window))
    return TokenizedChoices(example, claims[0].tokenized.question, example.options(), claims)


def claim_texts(example: ChoiceExample) -> list[str]:
    """The question before each option, or for yes or no the question as nearly a statement."""
    if example.is_yes_or_no:
        return [_unwrapped(_EMPTY_VERB.sub("", example.question).rstrip("?？. ") + ".")]
    return [_unwrapped(f"{example.question} {option}") for option in example.options()]


def _sentences(passage: Alignment, most: int) -> list[Span]:
    """In tokens. One of more than `most` is cut into parts, so that any of it can be read."""
    spans = (passage.to_tokens(start, end) for _, start, end in sentences_of([passage.text]))
    return [
        (first, min(first + most, end)) for start, end in spans for first in range(start, end, most)
    ]


def _evidence(claim: str, passage: Alignment, sentences: list[Span], most: int) -> numpy.ndarray:
    """The positions, in order, of at most `most` tokens: the sentences that best match `claim`."""
    if len(passage) <= most:
        return numpy.arange(len(passage))
    found = clues(claim, [passage.text[slice(*passage.to_characters(*s))] for s in sentences])
    logits = sum((WEIGHTS[name] * clue for name, clue in found.items()), numpy.zeros(1))
    kept: list[int] = []
    for number in (-logits).argsort(kind="stable"):
        start, end = sentences[number]
        if len(kept) + end - start <= most:
            kept += range(start, end)
    return numpy.unique(kept)


def _unwrapped(text: str) -> str:
    """
    Some tokenizers tell a word after a space from one after a line break, and wrapping would then
    change an answer. An empty line stays, since it ends a sentence.
    """
    return "\n\n ".join(" ".join(part.split()) for part in re.split(r"\n\s*\n", text))
