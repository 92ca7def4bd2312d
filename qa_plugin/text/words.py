"""Words by spaCy's rules, which need no download."""

from collections.abc import Iterator
from functools import lru_cache
from sys import intern
from typing import Any

import regex

from qa_plugin.core.alignment import Token
from qa_plugin.core.installs import require
from qa_plugin.text.normalisation import MAX_MARKS
from qa_plugin.text.tokenizer import TextTokenizer

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3001-\u303f"
# Korean has spaces, but joins its particles to the words that answers end with.
_ONE_A_TOKEN = UNSPACED + r"\p{Hangul}"
# One such character, or a run between blanks. Runs are cut, since spaCy's time grows with the
# square of their length.
_CHUNK = regex.compile(rf"[{_ONE_A_TOKEN}]\p{{M}}{{0,{MAX_MARKS}}}|[^ {_ONE_A_TOKEN}]{{1,100}}")
# spaCy leaves a footnote mark on the word before it.
_BEFORE_FOOTNOTE = regex.compile(
    r"""
      (?<=.) (?= [\[{†‡] | \(\d+[a-z]?\) )                        # 1871.[3]  Holt(4)
    | (?<= \w[.,;:!?"”’)]+ | \p{L}{4} | \d{4} ) (?= [⁰¹²³⁴-⁹] )   # Holt.²  1871³, but not km²
    | (?<= \p{L}{3}[.,;:!?] ) (?= \d{1,3} (?:[,–-]\d{1,3})* $ )   # Holt.4, as out of a PDF
    """,
    regex.VERBOSE,
)
_WORD_AND_STOP = regex.compile(r"[A-Za-z]+[a-z][,.?;:]")
_CACHED_CHUNKS = 200_000


class WordTokenizer(TextTokenizer):
    """spaCy's words for `language`; one token a character in Chinese, Japanese and Korean."""

    splits_off_footnotes = True

    def __init__(self, language: str = "en", lowercase: bool = False) -> None:
        require("a model that reads whole words", "spacy")
        self._language, self._lowercase = language, lowercase
        self._start()

    def _start(self) -> None:
        import spacy

        # Some languages would otherwise take a segmenter of their own, which we have no use for.
        by_rules = {"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}}
        language: Any = spacy.blank(self._language, config=by_rules)
        language.vocab.lex_attr_getters = {}  # they describe each new word, and cost most
        self._spacy = language.tokenizer
        self._tokens_of = lru_cache(maxsize=_CACHED_CHUNKS)(self.split_chunk)

    def split(self, text: str) -> Iterator[Token]:
        for chunk in _CHUNK.finditer(text):
            offset = chunk.start()
            for word, start, end in self._tokens_of(chunk.group()):
                yield word, offset + start, offset + end

    def split_chunk(self, chunk: str) -> tuple[Token, ...]:
        """The tokens of a run without blanks."""
        tokens, start = [], 0
        for word in self._words(chunk):
            end = start + len(word)
            tokens.append((intern(word.lower() if self._lowercase else word), start, end))
            start = end
        return tuple(tokens)

    def _words(self, chunk: str) -> list[str]:
        # Asking spaCy is slow, and for plain words that it has no rule on, the outcome is known.
        has_stop = self._language == "en" and _WORD_AND_STOP.fullmatch(chunk)
        word, rules = chunk[:-1] if has_stop else chunk, self._spacy.rules
        if word.isalpha() and word.isascii() and chunk not in rules and word not in rules:
            return [word, chunk[-1]] if has_stop else [word]
        if len(self._spacy.vocab) > _CACHED_CHUNKS:  # spaCy keeps every word that it has seen
            self._start()
        parts = _BEFORE_FOOTNOTE.split(chunk) if self.splits_off_footnotes else [chunk]
        return [token.text for part in parts for token in self._spacy(part)]

    def __getstate__(self) -> dict[str, Any]:
        return {key: v for key, v in vars(self).items() if key not in ("_spacy", "_tokens_of")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()
