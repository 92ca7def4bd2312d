"""A pre-norm transformer encoder of any length, and the parts that the decoder shares."""

import math
from typing import Optional

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Seq2SeqEncoder
from torch.nn import functional

from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.execution.precision import in_product_type
from qa_plugin.nn.masking import EXCLUDED

_QUERIES_AT_ONCE = 1024
_HAS_FUSED_ATTENTION = torch.__version__ >= "2.1"


class MultiHeadAttention(torch.nn.Module):
    """Keys and values are made apart from their use, so that a decoder can keep them."""

    def __init__(self, width: int, num_heads: int) -> None:
        super().__init__()
        if width % num_heads:
            raise ConfigurationError(f"{num_heads} heads do not divide the width {width}")
        self._num_heads = num_heads
        self.query = torch.nn.Linear(width, width)
        self.key = torch.nn.Linear(width, width, bias=False)
        self.value = torch.nn.Linear(width, width, bias=False)
        self.output = torch.nn.Linear(width, width)

    def keys_and_values(self, states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(batch, steps, width) -> two of (batch, heads, steps, width / heads)"""
        return self._split(self.key(states)), self._split(self.value(states))

    def forward(
        self, states: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        """`bias` is added to the scores, (batch, heads, queries, keys), and does the masking."""
        queries = self._split(self.query(states) / math.sqrt(keys.size(-1)))
        if states.size(1) <= _QUERIES_AT_ONCE or torch.jit.is_tracing():
            attended = _attend(queries, keys, values, bias)
        else:  # the scores of a very long text, all at once, would take gigabytes
            biases = bias.expand(-1, -1, states.size(1), -1).split(_QUERIES_AT_ONCE, 2)
            blocks = zip(queries.split(_QUERIES_AT_ONCE, 2), biases, strict=True)
            attended = torch.cat([_attend(some, keys, values, own) for some, own in blocks], 2)
        return self.output(attended.transpose(1, 2).flatten(2))

    def _split(self, states: torch.Tensor) -> torch.Tensor:
        return states.view(*states.shape[:2], self._num_heads, -1).transpose(1, 2).contiguous()


def _attend(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, bias: torch.Tensor
) -> torch.Tensor:
    # In bf16 on the CPU, torch's fused attention trains four times slower than this written out.
    if _HAS_FUSED_ATTENTION and queries.dtype == torch.float32 and not torch.jit.is_tracing():
        return functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1)
    scores = (queries @ keys.transpose(2, 3)).add_(bias)  # (batch, heads, queries, keys)
    return scores.softmax(-1) @ values


def feed_forward(width: int, hidden_dim: int) -> torch.nn.Module:
    """W² max(0, W¹ norm(x) + b¹) + b²"""
    return torch.nn.Sequential(
        torch.nn.LayerNorm(width),
        torch.nn.Linear(width, hidden_dim),
        torch.nn.ReLU(inplace=True),
        torch.nn.Linear(hidden_dim, width),
    )


def mask_bias(mask: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """What to add to attention scores: 0 where `mask` is true."""
    return like.new_zeros(mask.shape).masked_fill(~mask, EXCLUDED)


def with_positions(states: torch.Tensor, first: int = 0) -> torch.Tensor:
    """Add sinusoids for the positions from `first` on."""
    _, steps, width = states.shape
    rates = 1e-4 ** (torch.arange(0, width, 2, device=states.device) / width)
    angles = torch.arange(first, first + steps, device=states.device)[:, None] * rates
    return states + torch.cat([angles.sin(), angles.cos()], -1)[:, :width].to(states.dtype)


@Seq2SeqEncoder.register("qa_transformer")
class TransformerEncoder(Seq2SeqEncoder):
    """
    The plain encoder adds sinusoids to its input. With `distance_bias` it adds none, and heads
    instead prefer near tokens, each at its own rate. A `local_layer`, such as a convolution or
    an LSTM, runs before the attention of each block.
    """

    def __init__(
        self,
        input_dim: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        dropout: float = 0.0,
        distance_bias: bool = False,
        local_layer: Optional[Lazy[Seq2SeqEncoder]] = None,
    ) -> None:
        super().__init__()
        self._width = input_dim
        self._rates = [0.25 / 8**head for head in range(num_heads - 1)] + [0.0]
        self._distance_bias = distance_bias
        self.blocks = torch.nn.ModuleList(
            _Block(input_dim, num_heads, hidden_dim, dropout, local_layer)
            for _ in range(num_layers)
        )
        self.norm = torch.nn.LayerNorm(input_dim)

    def get_output_dim(self) -> int:
        return self._width

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = in_product_type(inputs)
        bias = mask_bias(mask[:, None, None], states)
        if self._distance_bias:
            step = torch.arange(mask.size(1), device=mask.device).float()
            rates = torch.tensor(self._rates, device=mask.device)[:, None, None]
            bias = bias - (rates * (step - step[:, None]).abs_()).to(bias.dtype)
        else:
            states = with_positions(states)
        for block in self.blocks:
            states = block(states, mask, bias)
        return self.norm(states)


class _Block(torch.nn.Module):
    def __init__(
        self,
        width: int,
        num_heads: int,
        hidden_dim: int,
        dropout: float,
        local_layer: Optional[Lazy[Seq2SeqEncoder]],
    ) -> None:
        super().__init__()
        self.local = None
        if local_layer:
            self.local_norm = torch.nn.LayerNorm(width)
            self.local = build(local_layer, width)
        self.attention_norm = torch.nn.LayerNorm(width)
        self.attention = MultiHeadAttention(width, num_heads)
        self.feed_forward = feed_forward(width, hidden_dim)
        self.dropout = SequenceDropout(dropout)

    def forward(self, states: torch.Tensor, mask: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        if self.local:
            states = states + self.dropout(self.local(self.local_norm(states), mask))
        normed = self.attention_norm(states)
        attended = self.attention(normed, *self.attention.keys_and_values(normed), bias)
        states = states + self.dropout(attended)
        return states + self.dropout(self.feed_forward(states))


@Seq2SeqEncoder.register("qa_convolution")
class Convolution(Seq2SeqEncoder):
    """max(0, W [the `width` tokens around each] + b)"""

    def __init__(self, input_dim: int, width: int = 3) -> None:
        super().__init__()
        self._width = width
        self.linear = torch.nn.Linear(width * input_dim, input_dim)

    def get_output_dim(self) -> int:
        return self.linear.out_features

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        steps, reach = inputs.size(1), self._width // 2
        padded = functional.pad(inputs * mask[..., None], (0, 0, reach, reach))
        return self.linear(
            torch.cat([padded[:, i : i + steps] for i in range(self._width)], -1)
        ).relu()
