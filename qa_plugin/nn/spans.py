"""One distribution over the spans of a whole question: its loss and its best spans."""

from collections.abc import Sequence
from typing import Optional

import torch
from torch.nn import functional

from qa_plugin.core.alignment import Span
from qa_plugin.nn.masking import EXCLUDED, masked


class SpanScores:
    """
    P(span) = p¹[first] · p²[last], in fp32.

    `logits` is (batch, tokens, 2), or (batch, tokens, 1) when answers are single tokens. `null`,
    (batch, 2), competes in each softmax. No span crosses a change in `passage_index`.
    """

    def __init__(
        self,
        logits: torch.Tensor,
        mask: torch.Tensor,
        null: Optional[torch.Tensor] = None,
        passage_index: Optional[torch.Tensor] = None,
    ) -> None:
        scores = masked(logits, mask[..., None]).transpose(1, 2)
        if null is not None:
            scores = torch.cat([scores, null.float()[..., None]], -1)
        log_probs = scores.log_softmax(-1)[..., : mask.size(1)]
        self._single_token = logits.size(2) == 1
        self.start = log_probs[:, 0]
        self.end = torch.zeros_like(self.start) if self._single_token else log_probs[:, 1]
        self._passage_index = passage_index

    def loss(self, gold: Sequence[Sequence[Span]], each: bool = False) -> torch.Tensor:
        """
        For each question, minus the log of its gold spans' total probability; with `each`, the
        sum of their separate losses. Zero for a question without gold spans.
        """
        width = max(1, *map(len, gold))
        padded = [[*spans, *[(0, 0)] * (width - len(spans))] for spans in gold]
        starts, ends = torch.tensor(padded, device=self.start.device).unbind(-1)
        real = ends > starts
        log_probs = self.start.gather(1, starts) + self.end.gather(1, (ends - 1).clamp(min=0))
        real = real & (log_probs > EXCLUDED / 2)
        if each:
            return -(log_probs * real).sum(1)
        return -masked(log_probs, real).logsumexp(1) * real.any(1)

    @torch.no_grad()
    def top_k(self, k: int, max_length: int) -> list[list[tuple[int, int, float]]]:
        """Each question's best (start, end, probability), in time tokens * max_length."""
        width = 1 if self._single_token else min(max_length, self.start.size(1))
        band = self.start[..., None] + _following(self.end, width, EXCLUDED)
        if self._passage_index is not None:
            elsewhere = _following(self._passage_index, width, -1) != self._passage_index[..., None]
            band = band.masked_fill(elsewhere, EXCLUDED)
        band = band.flatten(1)
        log_probs, places = band.topk(min(k, band.size(1)))
        rows = zip(places.tolist(), log_probs.tolist(), log_probs.exp().tolist(), strict=True)
        return [
            [
                (place // width, place // width + place % width + 1, probability)
                for place, log_prob, probability in zip(*row, strict=True)
                if log_prob > EXCLUDED / 2
            ]
            for row in rows
        ]


def _following(values: torch.Tensor, width: int, padding: float) -> torch.Tensor:
    """(batch, tokens) -> (batch, tokens, width): each value and those after it."""
    return functional.pad(values, (0, width - 1), value=padding).unfold(1, width, 1)
