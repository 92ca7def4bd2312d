"""Plans that cut a question's passages into windows, which a network reads independently."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Optional

from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample

ENCODER_IN_ARCHIVE = "encoder.json"
MAX_QUESTION_TOKENS = 64  # that a pretrained encoder reads, unless its config says otherwise


class Window(NamedTuple):
    """The tokens to read, and those among them whose logits count. No token is kept twice."""

    start: int
    end: int
    keep_start: int
    keep_end: int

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

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        raise NotImplementedError

    def fitted(self, size: int, example: TokenizedExample) -> int:
        return min(size, self.room.for_passage(example)) if self.room else size


class SlidingPlan(Plan):
    """Equal windows of at most `size` passage tokens. Neighbours split their overlap in half."""

    SIZE, OVERLAP = 400, 100

    def __init__(self, size: int = SIZE, overlap: int = OVERLAP) -> None:
        if not 0 <= overlap < size:
            raise InputError(f"the windows' overlap ({overlap}) must be under their size ({size})")
        self._size, self._overlap = size, overlap

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        size = self.fitted(self._size, example)
        overlap = self._overlap * size // self._size
        for first, last in pairwise(example.bounds):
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
