"""Plans that cut a question's passages into windows, which a network reads independently."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Optional

import torch
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError

from qa_plugin.core.tokenized import TokenizedExample

WHOLE_BATCHES = 0.25


class Window(NamedTuple):
    """The tokens to read, and those among them whose logits count. No token is kept twice."""

    start: int
    end: int
    keep_start: int
    keep_end: int

    def distance_to(self, token: int) -> int:
        """Zero if the window keeps it."""
        return max(0, self.keep_start - token, token + 1 - self.keep_end)


class WindowPlan(Registrable):
    def __init__(self, max_training_windows: int) -> None:
        self._max_training_windows = max_training_windows

    def windows(self, example: TokenizedExample) -> Iterator[Window]:
        raise NotImplementedError

    def training_batch(self, examples: Sequence[TokenizedExample]) -> list[list[Window]]:
        return list(map(self.training_windows, examples))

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
    """
    Equal windows of at most `size` passage tokens. Neighbours split their overlap in half.

    With `excerpt`, three training batches in four read only that many tokens around the answer,
    which costs far less. The fourth keeps the model used to whole passages.
    """

    def __init__(
        self,
        size: int = 400,
        overlap: int = 100,
        max_training_windows: int = 8,
        excerpt: Optional[int] = None,
    ) -> None:
        super().__init__(max_training_windows)
        if not 0 <= overlap < size:
            raise ConfigurationError(f"the overlap ({overlap}) must be less than the size ({size})")
        self._size, self._overlap, self._excerpt = size, overlap, excerpt

    def training_batch(self, examples: Sequence[TokenizedExample]) -> list[list[Window]]:
        if not self._excerpt or torch.rand(()) < WHOLE_BATCHES:
            return super().training_batch(examples)
        return [_excerpt(e, self._excerpt) or self.training_windows(e) for e in examples]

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


def _excerpt(example: TokenizedExample, size: int) -> list[Window]:
    """A random window with the first answer inside, clear of any cut; none if that cannot be."""
    if len(example.passages) > 1 or len(example) <= size:
        return []
    # Unanswerable questions are cut alike, or a whole passage would come to mean "abstain".
    anywhere = int(torch.randint(len(example), ()))
    (start, end), margin = [*example.gold_spans, (anywhere, anywhere + 1)][0], size // 5
    if end - start + 2 * margin > size:
        return []
    first = int(torch.randint(end + margin - size, start - margin + 1, ()))
    first = max(0, min(first, len(example) - size))
    return [Window(first, first + size, first, first + size)]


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
