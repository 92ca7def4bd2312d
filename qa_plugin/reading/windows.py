"""Plans that cut a question's passages into windows, which a network reads independently."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Optional

import numpy

from qa_plugin.core.alignment import Span
from qa_plugin.core.entities import PLACEHOLDER
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.skimming import (
    MOST_CHARACTERS,
    cloze_tokens_worth_reading,
    tokens_worth_reading,
)
from qa_plugin.text.stand_ins import StandInExample

ENCODER_IN_ARCHIVE = "encoder.json"
MAX_QUESTION_TOKENS = 64  # that a pretrained encoder reads, unless its config says otherwise
LONG_PASSAGE = 5_000  # characters, of all of a question's passages


class Window(NamedTuple):
    """
    The tokens to read, and those among them whose logits count. No token is kept twice.
    In skimmed text the four numbers are indices into `skimmed`, the positions that are left.
    """

    start: int
    end: int
    keep_start: int
    keep_end: int
    skimmed: Optional[numpy.ndarray] = None

    def positions(self) -> numpy.ndarray:
        """Of the tokens to read."""
        if self.skimmed is None:
            return numpy.arange(self.start, self.end)
        return self.skimmed[self.start : self.end]

    def words(self, example: TokenizedExample) -> list[str]:
        if self.skimmed is None:
            return example.words(self.start, self.end)
        index = example.passage_at(self.skimmed[self.start])
        words = example.passages[index].words
        return [words[token] for token in (self.positions() - example.bounds[index]).tolist()]

    def kept(self) -> slice | numpy.ndarray:
        """The positions of the tokens whose logits count."""
        keep = slice(self.keep_start, self.keep_end)
        return keep if self.skimmed is None else self.skimmed[keep]

    def distance_to(self, token: int) -> int:
        """Zero if the window keeps it."""
        return max(0, self.keep_start - token, token + 1 - self.keep_end)


class EncoderRoom(NamedTuple):
    """How many tokens a pretrained encoder has positions for, and the question's share at most."""

    tokens: int
    question_tokens: int

    @classmethod
    def of(cls, description: dict[str, Any], max_question_tokens: int) -> "EncoderRoom":
        """From the contents of an `encoder.json`."""
        config = description["config"]
        positions = config.get("max_position_embeddings") or config.get("n_positions") or 10**6
        if config.get("pad_token_id") == 1:  # RoBERTa's kind count positions from after that id
            positions -= 2
        tokens = positions - sum(map(len, description["markers"]))
        return cls(tokens, min(max_question_tokens, 2 * tokens // 3))

    def for_passage(self, example: TokenizedExample) -> int:
        return self.tokens - min(len(example.question), self.question_tokens)


class Plan:
    """Says which windows of an example are read. No window is longer than `room` allows."""

    room: Optional[EncoderRoom] = None
    skim: Optional[bool] = None  # None: only long passages

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        """Of the whole text."""
        raise NotImplementedError

    def skimmed(
        self, example: TokenizedExample, also: Sequence[Span] = (), most: int = MOST_CHARACTERS
    ) -> list[Window]:
        """Of the sentences worth reading, and those of `also`. Empty if all is to be read."""
        return []

    def to_read(self, example: TokenizedExample) -> Iterable[Window]:
        return self.skimmed(example) or self.windows(example)

    def fitted(self, size: int, example: TokenizedExample) -> int:
        return min(size, self.room.for_passage(example)) if self.room else size


class SlidingPlan(Plan):
    """Equal windows of at most `size` passage tokens. Neighbours split their overlap in half."""

    SIZE, OVERLAP = 400, 100

    def __init__(
        self, size: int = SIZE, overlap: int = OVERLAP, skim: Optional[bool] = None
    ) -> None:
        if not 0 <= overlap < size:
            raise InputError(f"the windows' overlap ({overlap}) must be under their size ({size})")
        self._size, self._overlap, self.skim = size, overlap, skim

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        return self._slide(example, example.bounds)

    def skimmed(
        self, example: TokenizedExample, also: Sequence[Span] = (), most: int = MOST_CHARACTERS
    ) -> list[Window]:
        asked = example.example
        wanted = asked.passage_characters() > LONG_PASSAGE if self.skim is None else self.skim
        if not wanted:
            return []
        if isinstance(example, StandInExample):
            # Without `also`: the answer's first mention is seldom the one that the query is about.
            positions = cloze_tokens_worth_reading(example)
        elif asked.candidates is not None or PLACEHOLDER in asked.question:
            return []  # each candidate must be weighed, wherever it stands
        else:
            positions = tokens_worth_reading(example, also, most)
        if len(positions) == len(example):
            return []
        windows = self._slide(example, positions.searchsorted(example.bounds).tolist())
        return [window._replace(skimmed=positions) for window in windows]

    def _slide(self, example: TokenizedExample, bounds: Sequence[int]) -> Iterator[Window]:
        size = self.fitted(self._size, example)
        overlap = self._overlap * size // self._size
        for first, last in pairwise(bounds):
            if first == last:
                continue
            advance = last - first - overlap
            count = max(1, math.ceil(advance / (size - overlap)))
            for index in range(count):
                start = first + advance * index // count
                next_start = first + advance * (index + 1) // count
                keep_start = start + overlap // 2 if index else first
                keep_end = next_start + overlap // 2 if index + 1 < count else last
                yield Window(start, next_start + overlap, keep_start, keep_end)


class MentionPlan(Plan):
    """A window centred on each cloze entity or, if there is none, on each token."""

    SIZE = 19

    def __init__(self, size: int = SIZE) -> None:
        self._size = size

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        reach = self.fitted(self._size, example) // 2
        for token in example.entities() or range(len(example)):
            index = example.passage_at(token)
            start = max(example.bounds[index], token - reach)
            end = min(example.bounds[index + 1], token + reach + 1)
            yield Window(start, end, token, token + 1)
