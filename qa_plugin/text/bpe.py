"""Byte-pair encoding as the homework's files have it, by subword-nmt."""

import io
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from sys import intern
from typing import Optional

from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from qa_plugin.core.alignment import CONTINUED, Alignment, Token
from qa_plugin.core.errors import InputError
from qa_plugin.text.words import WordTokenizer

CODES_IN_ARCHIVE = "bpe.codes"


class BpeTokenizer(WordTokenizer):
    """
    Takes the tab format's pieces as they are. Raw text becomes lower-case spaCy words, split
    further if there are `merges`, which is the text of a file of codes.
    """

    def __init__(
        self, merges: Optional[str] = None, language: str = "en", lowercase: bool = True
    ) -> None:
        super().__init__(language, lowercase)
        self._bpe = BPE(io.StringIO(merges)) if merges else None
        self._lacks_codes = False

    def align(self, text: str, ready_made: Optional[tuple[str, ...]] = None) -> Alignment:
        if ready_made is not None:
            return Alignment.of_pieces(ready_made)
        if self._lacks_codes:
            raise InputError(
                "this model reads BPE pieces but has no codes to split raw text with; "
                """give them by -o '{"dataset_reader.tokenizer.codes": "bpe.codes"}'"""
            )
        return super().align(text)

    def pair_with(self, vocabulary: Iterable[str]) -> None:
        are_pieces = [word.endswith(CONTINUED) and word[0] != "@" for word in vocabulary]
        many = sum(are_pieces) > len(are_pieces) / 50  # and not a stray "a@@"
        self._lacks_codes = many and not self._bpe

    def split_chunk(self, chunk: str) -> tuple[Token, ...]:
        words = super().split_chunk(chunk)
        if not self._bpe:
            return words
        pieces = []
        for word, start, end in words:
            position = start
            for piece in self._bpe.segment_tokens([word]):
                # A lower-case letter can be longer than its capital, so stay within the word.
                first = min(position, end - 1)
                position = min(position + len(piece.removesuffix(CONTINUED)), end)
                pieces.append((intern(piece), first, position))
            pieces[-1] = (*pieces[-1][:2], end)
            self._bpe.cache.clear()  # it has no bound, and chunks are cached already
        return tuple(pieces)


def learn_merges(texts: Iterable[Sequence[str]], count: int) -> str:
    """The text of a file of codes, from tokenized texts."""
    merges = io.StringIO()
    # subword-nmt reports its progress on stderr and has no switch for it.
    with redirect_stderr(io.StringIO()):
        learn_bpe(map(" ".join, texts), merges, count)
    return merges.getvalue()


def checked_merges(lines: Iterable[tuple[str, str]], name: str) -> str:
    """The text of a file of codes, from its numbered lines."""
    filled = [(location, line.strip()) for location, line in lines if line.strip()]
    for location, line in filled:
        if len(line.split(" ")) != 2:
            raise InputError(f"{location}: BPE codes have two symbols a line")
    if len(filled) < 2:
        raise InputError(f"{name}: there are no BPE codes in it")
    return "".join(line + "\n" for _, line in filled)
