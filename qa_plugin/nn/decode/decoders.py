"""Decoders that write an answer. One `forward` serves a whole gold answer and a single step."""

from collections.abc import Callable
from typing import Any

import torch
from allennlp.common import Lazy, Registrable
from allennlp.modules import Attention

from qa_plugin.nn.attend.interaction import Encoded
from qa_plugin.nn.build import build
from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.encode.transformer import (
    MultiHeadAttention,
    feed_forward,
    mask_bias,
    with_positions,
)

State = dict[str, torch.Tensor]


class Decoder(torch.nn.Module, Registrable):
    """
    `memory` is made once for each source. `state` is what earlier steps left, with one row for
    each hypothesis, so beam search can reorder it. A source's hypotheses stand together.
    """

    def memory(self, source: Encoded) -> State:
        raise NotImplementedError

    def forward(
        self, inputs: torch.Tensor, memory: State, state: State
    ) -> tuple[torch.Tensor, State]:
        """(hypotheses, steps, width) -> the same, and the new state"""
        raise NotImplementedError


@Decoder.register("qa_transformer")
class TransformerDecoder(Decoder):
    """Pre-norm blocks of causal self-attention, attention over the source, and feed-forward."""

    def __init__(
        self, input_dim: int, num_layers: int, num_heads: int, hidden_dim: int, dropout: float = 0.0
    ) -> None:
        super().__init__()

        def each_layer(make: Callable[..., torch.nn.Module], *sizes: int) -> Any:
            return torch.nn.ModuleList(make(*sizes) for _ in range(num_layers))

        self.own_norm = each_layer(torch.nn.LayerNorm, input_dim)
        self.own_attention = each_layer(MultiHeadAttention, input_dim, num_heads)
        self.source_norm = each_layer(torch.nn.LayerNorm, input_dim)
        self.source_attention = each_layer(MultiHeadAttention, input_dim, num_heads)
        self.feed_forward = each_layer(feed_forward, input_dim, hidden_dim)
        self.norm = torch.nn.LayerNorm(input_dim)
        self.dropout = SequenceDropout(dropout)

    def memory(self, source: Encoded) -> State:
        memory = {"bias": mask_bias(source.mask[:, None, None], source.states)}
        for depth, attention in enumerate(self.source_attention):
            memory[f"keys{depth}"], memory[f"values{depth}"] = attention.keys_and_values(
                source.states
            )
        return memory

    def forward(
        self, inputs: torch.Tensor, memory: State, state: State
    ) -> tuple[torch.Tensor, State]:
        done = state["keys0"].size(2) if "keys0" in state else 0
        step = torch.arange(done + inputs.size(1), device=inputs.device)
        causal = mask_bias(step <= step[done:, None], memory["bias"])
        states, cache = with_positions(inputs, done), {}
        for depth, attention in enumerate(self.own_attention):
            names = f"keys{depth}", f"values{depth}"
            normed = self.own_norm[depth](states)
            for name, new in zip(names, attention.keys_and_values(normed), strict=True):
                cache[name] = torch.cat([state[name], new], 2) if done else new
            states = states + self.dropout(attention(normed, *map(cache.get, names), causal))

            # All hypotheses of a source query it as one row, so its keys are never copied.
            queries = self.source_norm[depth](states).view(len(memory["bias"]), -1, states.size(2))
            read = self.source_attention[depth](queries, *map(memory.get, names), memory["bias"])
            states = states + self.dropout(read.view_as(states))
            states = states + self.dropout(self.feed_forward[depth](states))
        return self.norm(states), cache


@Decoder.register("qa_lstm")
class LstmDecoder(Decoder):
    """Luong et al. 2015: each state attends over the source, and the result is fed back in."""

    def __init__(self, input_dim: int, attention: Lazy[Attention], dropout: float = 0.0) -> None:
        super().__init__()
        self.cell = torch.nn.LSTMCell(2 * input_dim, input_dim)
        self.attention = build(attention, input_dim)
        self.combine = torch.nn.Linear(2 * input_dim, input_dim)
        self.dropout = SequenceDropout(dropout)

    def memory(self, source: Encoded) -> State:
        return {"states": source.states, "mask": source.mask, "summary": source.mean()[:, 0]}

    def forward(
        self, inputs: torch.Tensor, memory: State, state: State
    ) -> tuple[torch.Tensor, State]:
        beams = len(inputs) // len(memory["mask"])
        source, mask, summary = (
            memory[name].repeat_interleave(beams, 0) for name in ("states", "mask", "summary")
        )
        hidden, cell, output = (state.get(name, summary) for name in ("hidden", "cell", "output"))
        outputs = []
        for token in inputs.unbind(1):
            hidden, cell = self.cell(torch.cat([token, output], -1), (hidden, cell))
            weights = self.attention(hidden, source, mask)
            output = self.combine(torch.cat([(weights[:, None] @ source)[:, 0], hidden], -1)).tanh()
            outputs.append(output)
        state = {"hidden": hidden, "cell": cell, "output": output}
        return self.dropout(torch.stack(outputs, 1)), state
