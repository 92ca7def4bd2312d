"""Layers that make the passage aware of the question: H and U in, G out."""

from typing import NamedTuple

import torch
from allennlp.common import Lazy, Registrable
from allennlp.modules.matrix_attention import MatrixAttention

from qa_plugin.nn.build import build
from qa_plugin.nn.fusion import Fusion
from qa_plugin.nn.masking import attend, masked


class Encoded(NamedTuple):
    states: torch.Tensor  # (batch, steps, width)
    mask: torch.Tensor  # (batch, steps)

    def mean(self) -> torch.Tensor:
        """Over real tokens: (batch, 1, width)"""
        return attend(torch.zeros_like(self.mask)[:, None], self.mask, self.states)


class Interaction(torch.nn.Module, Registrable):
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
        self.similarity = build(similarity, input_dim) if c2q or q2c else None
        self.fusion = build(fusion, (4 if q2c else 3) * input_dim)
        self.output_dim = self.fusion.output_dim

    def forward(self, passage: Encoded, question: Encoded) -> torch.Tensor:
        states = passage.states
        if self.similarity:
            similarity = self.similarity(states, question.states)
        if self._c2q:
            from_question = attend(similarity, question.mask, question.states)
        else:
            from_question = question.mean().expand_as(states)
        parts = [states, from_question, states * from_question]
        if self._q2c:
            best_match = masked(similarity, question.mask[:, None]).max(-1).values
            parts.append(states * attend(best_match[:, None], passage.mask, states))
        return self.fusion(parts)
