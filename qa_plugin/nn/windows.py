"""Plans that cut a question's passages into windows, which a network reads independently."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import torch
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError

from qa_plugin.core.tokenized import TokenizedExample


class Window(NamedTuple):
    """The tokens to read, and those among them whose logits count. No token is kept twice."""

    start: int
    end: int
    keep_start: int
    keep_end: int


class WindowPlan(Registrable):
    def __init__(self, max_training_windows: int) -> None:
        self._max_training_windows = max_training_windows

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        raise NotImplementedError

    def training_windows(self, example: TokenizedExample) -> list[Window]:
        """At most `max_training_windows`: those of gold answers first, then others at random."""
        windows = list(self.windows(example))
        if len(windows) <= self._max_training_windows:
            return windows
        ends = [token for start, end in example.gold_spans for token in (start, end - 1)]
        shuffled = [windows[i] for i in torch.randperm(len(windows)).tolist()]
        shuffled.sort(
            key=lambda w: next(
                (rank for rank, token in enumerate(ends) if w.keep_start <= token < w.keep_end),
                len(ends),
            )
        )
        return sorted(shuffled[: self._max_training_windows])


@WindowPlan.register("qa_sliding")
class SlidingWindows(WindowPlan):
    """Equal windows of at most `size` passage tokens. Neighbours split their overlap in half."""

    def __init__(self, size: int = 400, overlap: int = 100, max_training_windows: int = 8) -> None:
        super().__init__(max_training_windows)
        if not 0 <= overlap < size:
            raise ConfigurationError(f"the overlap ({overlap}) must be less than the size ({size})")
        self._size, self._overlap = size, overlap

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        overlap, half = self._overlap, self._overlap // 2
        for first, last in pairwise(example.bounds):
            if first == last:
                continue
            advance = last - first - overlap
            count = max(1, math.ceil(advance / (self._size - overlap)))
            for index in range(count):
                start = first + advance * index // count
                next_start = first + advance * (index + 1) // count
                keep_start = start + half if index else first
                keep_end = next_start + half if index + 1 < count else last
                yield Window(start, next_start + overlap, keep_start, keep_end)


@WindowPlan.register("qa_mentions")
class MentionWindows(WindowPlan):
    """A window centred on each entity mention. No other token gets a logit."""

    def __init__(self, size: int = 19, max_training_windows: int = 1000) -> None:
        super().__init__(max_training_windows)
        self._reach = size // 2

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        for token in example.mentions():
            index = example.passage_at(token)
            start = max(example.bounds[index], token - self._reach)
            end = min(example.bounds[index + 1], token + self._reach + 1)
            yield Window(start, end, token, token + 1)
