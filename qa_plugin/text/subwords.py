"""A Hugging Face model's own tokenizer. A token's word is its id, written out."""

from collections.abc import Iterator, Sequence
from sys import intern
from unicodedata import combining

import tokenizers

from qa_plugin.core.alignment import Alignment, Token
from qa_plugin.core.types import Example
from qa_plugin.text.normalisation import MAX_MARKS
from qa_plugin.text.stand_ins import StandInExample, with_stand_ins
from qa_plugin.text.tokenizer import TextTokenizer

TOKENIZER_IN_ARCHIVE = "tokenizer.json"
_STRETCH = 20_000  # characters encoded at once: the library takes some 200 bytes for each


class SubwordTokenizer(TextTokenizer):
    """`definition` is the text of a `tokenizer.json`."""

    def __init__(self, definition: str) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_str(definition)

    def split(self, text: str) -> Iterator[Token]:
        self._tokenizer.encode_special_tokens = True  # so "[SEP]" in a passage is plain text
        start, stop = len(text) - len(text.lstrip()), len(text.rstrip())
        while start < stop:
            end = min(stop, start + _STRETCH)
            if end < stop and (space := text.rfind(" ", start + 1, end)) > 0:
                end = space
            yield from self._split_stretch(text[start:end], start)
            start = end

    def hide_names(
        self, example: Example, question: Alignment, passages: Sequence[Alignment]
    ) -> StandInExample:
        return with_stand_ins(example, [question, *passages], self._last_piece)

    def _last_piece(self, word: str) -> str:
        """Of a word within a sentence."""
        return intern(str(self._tokenizer.encode(f" {word}", add_special_tokens=False).ids[-1]))

    def _split_stretch(self, text: str, offset: int) -> Iterator[Token]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        for number, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            # Some tokenizers count the space before a word as part of it, or as a token.
            start = end - len(text[start:end].lstrip())
            if start == end and text[end : end + 1].strip():
                end += 1
            # Normalisers drop a combining mark from the offsets of its letter.
            limit = min(len(text), end + MAX_MARKS)
            while start < end < limit and combining(text[end]):
                end += 1
            if start < end:
                yield intern(str(number)), offset + start, offset + end
