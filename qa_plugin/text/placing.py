"""
The one way to find a gold answer in its passage.

Labelling tools shift offsets, and people retype answers, so an offset is only a hint. An answer
with one stands at its nearest mention. Without any, the answers stand for all their mentions.
"""

import logging

import regex

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.text.normalisation import normalised

logger = logging.getLogger(__name__)

_WORD = regex.compile(r"\w+")
_NAMED_IN_LOG = 50


def place_gold(tokenized: TokenizedExample) -> None:
    """Fills in `gold_spans`, which stay empty if the passages hold none of the answers."""
    gold, spans = tokenized.example.gold or (), []
    for answer in gold:
        if answer.start is not None:
            found = _nearest(tokenized.passages[answer.passage_index], answer, answer.start)
            if found:
                spans.append(tokenized.tokens(answer.passage_index, *found))
                tokenized.gold_moved |= found[0] != answer.start
    if not spans:
        spans = [span for answer in gold for span in tokenized.find(answer.text.strip())]
    if not spans:
        spans = [
            tokenized.tokens(index, *found)
            for answer in gold
            for index, passage in enumerate(tokenized.passages)
            for found in _loose_mentions(passage.text, answer.text, whole_words=True)
        ]
    tokenized.gold_spans = [(start, end) for start, end in dict.fromkeys(spans) if start < end]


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


def _nearest(passage: Alignment, answer: Answer, hint: int) -> Span | None:
    if passage.text.startswith(answer.text, hint):
        return hint, hint + len(answer.text)
    mentions = (
        [passage.to_characters(*span) for span in passage.find(answer.text.strip())]
        or _loose_mentions(passage.text, answer.text, whole_words=True)
        or _loose_mentions(passage.text, answer.text, whole_words=False)
    )
    return min(mentions, key=lambda span: abs(span[0] - hint), default=None)


def _loose_mentions(text: str, phrase: str, *, whole_words: bool) -> list[Span]:
    """The same words, whatever their case and the spaces and punctuation between them."""
    words = _WORD.findall(normalised(phrase).text)
    if not words:
        return []
    pattern = r"\W{1,20}".join(map(regex.escape, words))
    if whole_words:
        pattern = rf"(?<!\w){pattern}(?!\w)"
    plain = normalised(text)
    matches = regex.finditer(pattern, plain.text, regex.IGNORECASE | regex.FULLCASE)
    return [plain.original(*match.span()) for match in matches]
