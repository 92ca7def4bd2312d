"""Tokenizers that keep character offsets and need no download."""

from functools import lru_cache
from sys import intern
from typing import Any, Optional
from unicodedata import is_normalized, normalize

import regex
import spacy
from allennlp.data import Token, Tokenizer, Vocabulary

from qa_plugin.core.alignment import Alignment

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3001-\u303f"
_BLANK = r"\s\x1c-\x1f\u200b\u2060\ufeff"
BLANKS = regex.compile(f"[{_BLANK}]")
# One character of a script without spaces, or a run between blanks. Runs are cut because
# spaCy's time grows with the square of their length.
_CHUNK = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^{_BLANK}{UNSPACED}]{{1,100}}")
_WORD_AND_STOP = regex.compile(r"[A-Za-z]+[a-z][,.?;:]")
_LETTER = regex.compile(r"\X")

Pieces = tuple[tuple[str, int, int], ...]


class OffsetTokenizer(Tokenizer):
    def align(self, text: str, ready_made: Optional[tuple[str, ...]] = None) -> Alignment:
        """Only `qa_bpe` takes ready-made pieces. Others could not make them again from raw text."""
        raise NotImplementedError

    def pair_with(self, vocab: Vocabulary) -> None:
        """Meet a trained model's vocabulary, to refuse text that cannot be split as it was."""

    def tokenize(self, text: str) -> list[Token]:
        aligned = self.align(text)
        return list(map(Token, aligned.words, aligned.starts, aligned.ends))


@Tokenizer.register("qa_spacy")
class SpacyTokenizer(OffsetTokenizer):
    """spaCy's rule-based words for `language`; one token a character in Chinese or Japanese."""

    def __init__(self, language: str = "en", lowercase: bool = False) -> None:
        self._spacy: Any = spacy.blank(language).tokenizer
        self._lowercase, self._english = lowercase, language == "en"
        self._cached_split = lru_cache(maxsize=200_000)(self._split_composed)

    def align(self, text: str, ready_made: Optional[tuple[str, ...]] = None) -> Alignment:
        tokens = []
        for chunk in _CHUNK.finditer(text):
            offset = chunk.start()
            for word, start, end in self._cached_split(chunk.group()):
                tokens.append((word, offset + start, offset + end))
        return Alignment.of(text, tokens)

    def _split_composed(self, chunk: str) -> Pieces:
        """A letter and its separate accent, as macOS writes them, read as the accented letter."""
        if is_normalized("NFC", chunk):
            return self._split(chunk)
        composed, starts, ends = "", [], []
        for letter in _LETTER.finditer(chunk):
            composed += (joined := normalize("NFC", letter[0]))
            starts += [letter.start()] * len(joined)
            ends += [letter.end()] * len(joined)
        return tuple((word, starts[i], ends[j - 1]) for word, i, j in self._split(composed))

    def _split(self, chunk: str) -> Pieces:
        # Asking spaCy is slow, and for plain words that it has no rule on, the outcome is known.
        word = chunk[:-1] if self._english and _WORD_AND_STOP.fullmatch(chunk) else chunk
        rules = self._spacy.rules
        if word.isalpha() and word.isascii() and chunk not in rules and word not in rules:
            places = [(0, len(word))] + [(len(word), len(chunk))] * (word != chunk)
        else:
            places = [(token.idx, token.idx + len(token)) for token in self._spacy(chunk)]
        words = (chunk[i:j].lower() if self._lowercase else chunk[i:j] for i, j in places)
        return tuple((intern(word), *place) for word, place in zip(words, places, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_cached_split"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._cached_split = lru_cache(maxsize=200_000)(self._split_composed)
