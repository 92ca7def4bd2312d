"""
The one way to find a gold answer in its passage.

Labelling tools shift offsets, and people retype answers, so an offset is only a hint. An answer
with one stands at its nearest mention. Without any, the answers stand for all their mentions.
"""

import logging
from collections.abc import Sequence
from functools import cached_property

import regex

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.text.normalisation import Normalised, normalised

logger = logging.getLogger(__name__)

_WORD = regex.compile(r"\w+")
_NAMED_IN_LOG = 50


class Finder:
    """Finds phrases in some texts. A mention is the text's index, and a span of its tokens."""

    def __init__(self, texts: Sequence[Alignment]) -> None:
        self._texts = texts

    def any_of(self, phrases: Sequence[str]) -> list[tuple[int, Span]]:
        """As they are spelled or, only if none is, loosely."""
        exact = [mention for phrase in phrases for mention in self.exact(phrase)]
        return exact or [mention for phrase in phrases for mention in self.loose(phrase)]

    def exact(self, phrase: str) -> list[tuple[int, Span]]:
        return [
            (i, span) for i, text in enumerate(self._texts) for span in text.find(phrase.strip())
        ]

    def loose(self, phrase: str, *, whole_words: bool = True) -> list[tuple[int, Span]]:
        """The same words, whatever their case and the spaces and punctuation between them."""
        words = r"\W{1,20}".join(map(regex.escape, _WORD.findall(normalised(phrase).text)))
        bounded = rf"(?<!\w){words}(?!\w)" if whole_words else words
        pattern = regex.compile(bounded, regex.IGNORECASE | regex.FULLCASE)
        spans = [
            (index, self._texts[index].to_tokens(*plain.original(*match.span())))
            for index, plain in enumerate(self._plain if words else ())
            for match in pattern.finditer(plain.text)
        ]
        return [(index, (start, end)) for index, (start, end) in spans if start < end]

    @cached_property
    def _plain(self) -> list[Normalised]:
        return [normalised(text.text) for text in self._texts]


def place_gold(tokenized: TokenizedExample) -> None:
    """Fills in `gold_spans`, which stay empty if the passages hold none of the answers."""
    mentions = []
    for answer in tokenized.example.gold or ():
        if answer.start is not None:
            passage = tokenized.passages[answer.passage_index]
            if passage.text.startswith(answer.text, answer.start):
                span = passage.to_tokens(answer.start, answer.start + len(answer.text))
                mentions.append((answer.passage_index, span))
            elif nearest := _nearest(passage, answer.text, answer.start):
                mentions.append((answer.passage_index, nearest))
                tokenized.gold_moved = True
    mentions = mentions or Finder(tokenized.passages).any_of(tokenized.example.gold_texts())
    spans = dict.fromkeys(tokenized.across_passages(*mention) for mention in mentions)
    tokenized.gold_spans = [(start, end) for start, end in spans if start < end]


def _nearest(passage: Alignment, phrase: str, character: int) -> Span | None:
    finder = Finder([passage])
    mentions = finder.any_of([phrase]) or finder.loose(phrase, whole_words=False)
    spans = (span for _, span in mentions)
    return min(spans, key=lambda span: abs(passage.starts[span[0]] - character), default=None)


class PlacingLog:
    """Says, when a file has been read, which of its answers were moved and which were not found."""

    def __init__(self, path: object) -> None:
        self._path, self._moved = path, 0
        self._lost: list[str] = []

    def add(self, tokenized: TokenizedExample) -> None:
        self._moved += tokenized.gold_moved
        if tokenized.example.gold and not tokenized.gold_spans:
            self._lost.append(str(tokenized.example.id))

    def __enter__(self) -> "PlacingLog":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type not in (None, GeneratorExit):
            return
        if self._moved:
            message = "%s: %d questions had an answer off its offset; its nearest mention is used"
            logger.warning(message, self._path, self._moved)
        if self._lost:
            more = ", and more" if len(self._lost) > _NAMED_IN_LOG else ""
            message = "%s: the passage holds no answer to learn from for %d questions: %s%s"
            names = ", ".join(self._lost[:_NAMED_IN_LOG])
            logger.warning(message, self._path, len(self._lost), names, more)
