"""Layers that make the passage aware of the question: H and U in, G out."""

from typing import NamedTuple

import torch
from allennlp.common import Lazy, Registrable
from allennlp.modules.matrix_attention import MatrixAttention

from qa_plugin.nn.attend.fusion import Fusion
from qa_plugin.nn.build import build
from qa_plugin.nn.masking import attend, attention_weights, masked


class Encoded(NamedTuple):
    """A text's states, and which of them are real."""

    states: torch.Tensor  # (batch, steps, width)
    mask: torch.Tensor  # (batch, steps)

    def mean(self) -> torch.Tensor:
        """Over real tokens: (batch, 1, width)"""
        return attend(torch.zeros_like(self.mask)[:, None], self.mask, self.states)


class Interaction(torch.nn.Module, Registrable):
    """A subclass sets `output_dim`, the width of G."""

    output_dim: int

    def forward(self, passage: Encoded, question: Encoded) -> torch.Tensor:
        """-> (batch, passage steps, output_dim)"""
        raise NotImplementedError


@Interaction.register("qa_attention_flow")
class AttentionFlow(Interaction):
    """
    G = β(h, ũ, h ∘ ũ, h ∘ h̃), from one similarity matrix S.

    Without `c2q`, ũ is the mean of the question. Without `q2c`, the last part is left out.
    """

    def __init__(
        self,
        input_dim: int,
        similarity: Lazy[MatrixAttention],
        fusion: Lazy[Fusion],
        c2q: bool = True,
        q2c: bool = True,
    ) -> None:
        super().__init__()
        self._c2q, self._q2c = c2q, q2c
        self.both_ways = c2q and q2c
        self.similarity = build(similarity, input_dim) if c2q or q2c else None
        self.fusion = build(fusion, (4 if q2c else 3) * input_dim)
        self.output_dim = self.fusion.output_dim

    def maps(self, passage: Encoded, question: Encoded) -> tuple[torch.Tensor, torch.Tensor]:
        """C2Q (batch, passage steps, question steps) and Q2C (batch, 1, passage steps)."""
        assert self.similarity
        similarity = self.similarity(passage.states, question.states)
        best_match = masked(similarity, question.mask[:, None]).max(-1).values
        c2q = attention_weights(similarity, question.mask)
        return c2q, attention_weights(best_match[:, None], passage.mask)

    def forward(self, passage: Encoded, question: Encoded) -> torch.Tensor:
        states = passage.states
        if self.similarity:
            c2q, q2c = (weights.to(states.dtype) for weights in self.maps(passage, question))
        from_question = c2q @ question.states if self._c2q else question.mean().expand_as(states)
        parts = [states, from_question, states * from_question]
        if self._q2c:
            parts.append(states * (q2c @ states))
        return self.fusion(parts)
