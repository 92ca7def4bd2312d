"""One distribution over the spans of a whole question: its loss and its best spans."""

from collections.abc import Sequence
from copy import copy
from typing import Optional

import torch
from torch.nn import functional

from qa_plugin.core.alignment import Span
from qa_plugin.nn.masking import EXCLUDED, masked

NO_ANSWER: Span = (-1, 0)  # the gold span of an unanswerable question: the null's place
_IMPOSSIBLE = EXCLUDED / 1000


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
        null = torch.full_like(scores[..., 0], EXCLUDED) if null is None else null.float()
        self._log_probs = torch.cat([scores, null[..., None]], -1).log_softmax(-1)
        self._passage_index = passage_index

    @property
    def start(self) -> torch.Tensor:
        """Log-probabilities, (batch, tokens)."""
        return self._log_probs[:, 0, :-1]

    @property
    def end(self) -> torch.Tensor:
        return torch.zeros_like(self.start) if self._single_token else self._log_probs[:, 1, :-1]

    @property
    def null(self) -> torch.Tensor:
        """The log-probability of no answer, (batch,)."""
        return self._log_probs[..., -1].sum(1)

    @property
    def _single_token(self) -> bool:
        return self._log_probs.size(1) == 1

    def tempered(self, temperature: float) -> "SpanScores":
        scores = copy(self)
        if temperature != 1:
            scores._log_probs = (self._log_probs / temperature).log_softmax(-1)
        return scores

    def loss(self, gold: Sequence[Sequence[Span]], each: bool = False) -> torch.Tensor:
        """
        For each question, minus the log of its gold spans' total probability; with `each`, the
        sum of their separate losses. Zero for a question without gold spans.
        """
        width = max(1, *map(len, gold))
        padded = [[*spans, *[(0, 0)] * (width - len(spans))] for spans in gold]
        starts, ends = torch.tensor(padded, device=self.start.device).unbind(-1)
        real = ends > starts
        tokens = torch.stack([starts, ends - 1], 1)[:, : self._log_probs.size(1)]
        log_probs = self._log_probs.gather(2, tokens % self._log_probs.size(2)).sum(1)
        real = real & (log_probs > _IMPOSSIBLE)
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
                if log_prob > _IMPOSSIBLE
            ]
            for row in rows
        ]


def _following(values: torch.Tensor, width: int, padding: float) -> torch.Tensor:
    """(batch, tokens) -> (batch, tokens, width): each value and those after it."""
    return functional.pad(values, (0, width - 1), value=padding).unfold(1, width, 1)
