from typing import NamedTuple

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Attention

from qa_plugin.nn.build import build


class Seen(NamedTuple):
    """What the hops found in the image, and where."""

    vector: torch.Tensor  # (batch, width)
    weights: torch.Tensor  # (batch, hops, regions)


class StackedAttention(torch.nn.Module):
    """
    The stacked attention of Yang et al. 2016. From the question u₀, each hop k looks at the
    regions vᵢ again, knowing what the hops before it saw:

        pₖ = attention(Wₖ uₖ₋₁ + bₖ, v)
        uₖ = uₖ₋₁ + tanh(W Σᵢ pₖᵢ vᵢ + b)

    The paper applies tanh(W v + b) to each region. After the sum, it is one product for a hop.
    With no hops it looks once, at the mean of the regions, whatever the question.
    """

    def __init__(
        self,
        question_dim: int,
        region_dim: int,
        attention: Lazy[Attention],
        *,
        hops: int,
        dropout: float = 0.0,
        region_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        if hops < 0:
            raise ConfigurationError("hops must be 0 or more")
        self.queries = torch.nn.ModuleList(
            torch.nn.Linear(question_dim, region_dim) for _ in range(hops)
        )
        self.attentions = torch.nn.ModuleList(build(attention, region_dim) for _ in range(hops))
        self.projection = torch.nn.Linear(region_dim, question_dim)
        self.dropout = torch.nn.Dropout(dropout)
        self._region_dropout = region_dropout

    def forward(self, question: torch.Tensor, regions: torch.Tensor) -> Seen:
        """(batch, width), (batch, regions, region width) -> u of the last hop less u₀, and all p"""
        visible = self._visible(regions)  # (batch, regions)
        if not self.queries:
            evenly = visible / visible.sum(1, keepdim=True).clamp(min=1)
            return Seen(self._look(evenly, regions), evenly[:, None][:, :0])
        seen, of_hops = torch.zeros_like(question), []
        for query, attention in zip(self.queries, self.attentions, strict=True):
            wanted = query(self.dropout(question + seen))  # (batch, region width)
            weights = attention(wanted, regions, visible)  # (batch, regions)
            seen = seen + self._look(weights, regions)  # (batch, width)
            of_hops.append(weights)
        return Seen(seen, torch.stack(of_hops, 1))

    def _look(self, weights: torch.Tensor, regions: torch.Tensor) -> torch.Tensor:
        mixed = (weights[:, None] @ regions)[:, 0]  # (batch, region width)
        return self.projection(self.dropout(mixed)).tanh()

    def _visible(self, regions: torch.Tensor) -> torch.Tensor:
        """Training hides some, so that an image is not learned by heart from one of them."""
        if self.training:
            return torch.rand_like(regions[..., 0]) >= self._region_dropout
        return torch.ones_like(regions[..., 0], dtype=torch.bool)
