"""The plans of `reading/windows.py`, registered, and the windows that training samples."""

from collections.abc import Sequence
from typing import Optional

import torch
from allennlp.common import Registrable

from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.skimming import excerpt_tokens
from qa_plugin.reading.windows import MentionPlan, Plan, SlidingPlan, Window

WHOLE_BATCHES = 0.25
SKIMMED_IN_TRAINING = 1_400  # characters; the sentences after those are too easy to learn from


class WindowPlan(Registrable, Plan):
    """A plan, of which training reads at most `max_training_windows` for each question."""

    max_training_windows = 8

    def training_batch(self, examples: Sequence[TokenizedExample]) -> list[list[Window]]:
        """Where a passage is skimmed, the first answer is always among what is read."""
        return [
            self.skimmed(e, e.gold_spans[:1], SKIMMED_IN_TRAINING) or self.training_windows(e)
            for e in examples
        ]

    def training_windows(self, example: TokenizedExample) -> list[Window]:
        """Those of gold answers first, then others at random."""
        windows = list(self.windows(example))
        if len(windows) <= self.max_training_windows:
            return windows
        ends = [token for start, end in example.gold_spans for token in (start, end - 1)]

        def first_end_kept(window: Window) -> int:
            kept = (rank for rank, token in enumerate(ends) if not window.distance_to(token))
            return next(kept, len(ends))

        shuffled = [windows[i] for i in torch.randperm(len(windows)).tolist()]
        return sorted(sorted(shuffled, key=first_end_kept)[: self.max_training_windows])


@WindowPlan.register("qa_sliding")
class SlidingWindows(SlidingPlan, WindowPlan):
    """
    With `excerpt`, three training batches in four read only that many tokens of each passage,
    which costs far less. The fourth keeps the model used to whole ones.
    """

    def __init__(
        self,
        size: int = SlidingPlan.SIZE,
        overlap: int = SlidingPlan.OVERLAP,
        max_training_windows: int = 8,
        excerpt: Optional[int] = None,
        skim: Optional[bool] = None,
    ) -> None:
        super().__init__(size, overlap, skim)
        self.max_training_windows, self._excerpt = max_training_windows, excerpt

    def training_batch(self, examples: Sequence[TokenizedExample]) -> list[list[Window]]:
        if not (size := self._excerpt) or torch.rand(()) < WHOLE_BATCHES:
            return super().training_batch(examples)
        return [_excerpt(e, self.fitted(size, e)) or self.training_windows(e) for e in examples]


def _excerpt(example: TokenizedExample, size: int) -> list[Window]:
    """One window with the first answer inside; none if the question is not to be cut."""
    # Unanswerable questions are cut alike, or a whole passage would come to mean "abstain".
    answer = example.gold_spans[0] if example.gold_spans else None
    too_long = answer and answer[1] - answer[0] > size // 2
    if len(example.passages) > 1 or len(example) <= size or too_long:
        return []
    return [Window(0, size, 0, size, excerpt_tokens(example, answer, size))]


@WindowPlan.register("qa_mentions")
class MentionWindows(MentionPlan, WindowPlan):
    """For cloze: no token but an entity's mention gets a logit."""

    def __init__(self, size: int = MentionPlan.SIZE, max_training_windows: int = 1000) -> None:
        super().__init__(size)
        self.max_training_windows = max_training_windows
