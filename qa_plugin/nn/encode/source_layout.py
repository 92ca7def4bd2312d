from collections.abc import Sequence
from typing import Optional

import torch

from qa_plugin.reading.sizes import rounded_up


class SourceLayout:
    """
    What a transformer reads: markers, the question, markers, the passage, markers, end to end with
    no padding between them. `marker_counts` are the lengths of the three runs of markers.

    `mask` is (rows, length), and true at real tokens. The length never exceeds `limit`.
    """

    def __init__(
        self,
        question_mask: torch.Tensor,
        passage_mask: torch.Tensor,
        marker_counts: Sequence[int] = (1, 1, 1),
        limit: Optional[int] = None,
    ) -> None:
        self._question_mask, self._passage_mask = question_mask, passage_mask
        self._marker_counts = marker_counts
        self._marker_masks = [question_mask.new_ones(count) for count in marker_counts]
        real = _joined(question_mask, passage_mask, self._marker_masks)
        longest, steps = real.sum(1).max(), real.size(1)
        # An export must keep the length a tensor, and its runtime compiles no kernels.
        length = (
            longest if torch.jit.is_tracing() else min(rounded_up(int(longest)), limit or steps)
        )
        padding_last = torch.arange(steps, device=real.device) + steps * (~real).long()
        self._order = padding_last.argsort(1)[:, :length]
        self.mask = real.gather(1, self._order)

    def markers_of(self, like: torch.Tensor, values: Sequence[float]) -> list[torch.Tensor]:
        """For `pack`: each run of markers filled with one value, where tokens have `like`."""
        pairs = zip(self._marker_counts, values, strict=True)
        return [like.new_full((count, *like.shape[2:]), value) for count, value in pairs]

    def pack(
        self, question: torch.Tensor, passage: torch.Tensor, markers: Sequence[torch.Tensor]
    ) -> torch.Tensor:
        """Two of (rows, steps, ...) and three of (markers, ...) -> (rows, length, ...)"""
        return _gather(_joined(question, passage, markers), self._order)

    def outside_passage(self) -> torch.Tensor:
        """(rows, length): true at the question and the markers."""
        nowhere = torch.zeros_like(self._passage_mask)
        return self.pack(self._question_mask, nowhere, self._marker_masks)

    def passage_part(self, packed: torch.Tensor) -> torch.Tensor:
        """(rows, length, ...) -> (rows, passage steps, ...)"""
        first = self._question_mask.sum(1, keepdim=True) + sum(self._marker_counts[:2])
        positions = first + torch.arange(self._passage_mask.size(1), device=first.device)
        return _gather(packed, positions.clamp(max=packed.size(1) - 1))


def _joined(
    question: torch.Tensor, passage: torch.Tensor, markers: Sequence[torch.Tensor]
) -> torch.Tensor:
    before, between, after = (run.expand(question.size(0), *run.shape) for run in markers)
    return torch.cat([before, question, between, passage, after], 1)


def _gather(values: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    if values.dim() == 3:
        positions = positions[..., None].expand(-1, -1, values.size(2))
    return values.gather(1, positions)
