"""Output layers: G and M in, start and end logits out."""

from typing import NamedTuple, Optional

import torch
from allennlp.common import Lazy, Registrable
from allennlp.modules import Seq2SeqEncoder

from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.execution.precision import in_fp32
from qa_plugin.nn.masking import attend


class Pointer(torch.nn.Module):
    """w · [parts], without joining the parts. It has no bias, which a softmax would cancel."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self._widths = list(widths)
        bound = sum(widths) ** -0.5
        self.weight = torch.nn.Parameter(torch.empty(sum(widths)).uniform_(-bound, bound))

    def forward(self, *parts: torch.Tensor) -> torch.Tensor:
        """(batch, steps, width) each -> (batch, steps), in fp32"""
        weights = self.weight.split(self._widths)
        # Logits wholly in bf16 would tie, and rounding would pick the answer. One term in fp32
        # prevents that, and the wide G is slow to convert.
        exact = None if self.training else len(parts) - 1
        terms = [
            _product(*pair, i == exact) for i, pair in enumerate(zip(parts, weights, strict=True))
        ]
        return torch.stack(terms).sum(0)


def _product(part: torch.Tensor, weight: torch.Tensor, exact: bool) -> torch.Tensor:
    if not exact:
        return (part @ weight[:, None]).squeeze(-1).float()
    with in_fp32(part):
        return part.float() @ weight


class HeadInput(NamedTuple):
    """What a head reads, by the names of Seo et al. 2017."""

    fused: torch.Tensor  # G: (batch, steps, fused_dim)
    modelled: torch.Tensor  # M: (batch, steps, input_dim)
    mask: torch.Tensor


class Head(torch.nn.Module, Registrable):
    """
    Returns logits of shape (batch, steps, passes, 2): start and end, or only the start for a
    one-token answer. The last pass answers; earlier ones only add to the loss.
    """

    single_token = False


@Head.register("qa_span")
class SpanHead(Head):
    """
    p¹ from [G; M] and p² from [G; M²]. The end encoder reads M, as in the paper's equations, or
    with `condition_on_start` [G; M; a; M ∘ a] where a = Σ p¹ M, as in its authors' code.
    """

    def __init__(
        self,
        input_dim: int,
        fused_dim: int,
        end_encoder: Optional[Lazy[Seq2SeqEncoder]] = None,
        condition_on_start: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self._condition_on_start = condition_on_start
        width = fused_dim + 3 * input_dim if condition_on_start else input_dim
        self.end_encoder = build(end_encoder, width) if end_encoder else None
        self.start = Pointer(fused_dim, input_dim)
        self.end = Pointer(
            fused_dim, self.end_encoder.get_output_dim() if self.end_encoder else width
        )
        self.dropout = SequenceDropout(dropout)

    def forward(self, inputs: HeadInput) -> torch.Tensor:
        fused, states, mask = inputs
        start = self.start(fused, states)
        if self._condition_on_start:
            at_start = attend(start[:, None], mask, states).expand_as(states)
            states = torch.cat([fused, states, at_start, states * at_start], -1)
        if self.end_encoder:
            states = self.dropout(self.end_encoder(states, mask))
        return torch.stack([start, self.end(fused, states)], -1)[:, :, None]


@Head.register("qa_token")
class TokenHead(Head):
    """Only p¹, for cloze questions."""

    single_token = True

    def __init__(self, input_dim: int, fused_dim: int) -> None:
        super().__init__()
        self.start = Pointer(fused_dim, input_dim)

    def forward(self, inputs: HeadInput) -> torch.Tensor:
        return self.start(inputs.fused, inputs.modelled)[:, :, None, None]


class NullHead(torch.nn.Module):
    """The logits of no answer, from M where the start and the end most likely are."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(input_dim, input_dim), torch.nn.Tanh(), torch.nn.Linear(input_dim, 1)
        )

    def forward(
        self, logits: torch.Tensor, states: torch.Tensor, mask: torch.Tensor
    ) -> torch.Tensor:
        """(batch, steps, 2), M, mask -> (batch, 2)"""
        return self.layers(attend(logits.transpose(1, 2), mask, states)).squeeze(-1)
