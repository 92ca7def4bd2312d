"""The two blocks of each layer of a BERT-like encoder, whose inner widths can be cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Optional

import torch
from transformers.modeling_utils import prune_linear_layer

from qa_plugin.core.errors import InputError


@dataclass
class Block:
    """
    Attention or feed-forward: the linear layers named `inputs` widen into units, and `output`
    reads those. The units of one attention head can only go together.
    """

    owner: torch.nn.Module
    inputs: Sequence[str]
    output_owner: Any
    head_size: Optional[int] = None

    @property
    def output(self) -> torch.nn.Linear:
        return self.output_owner.dense

    @property
    def width(self) -> int:
        return self.output.in_features

    @property
    def weights_per_unit(self) -> int:
        return (len(self.inputs) + 1) * self.output.out_features

    def keep(self, units: torch.Tensor) -> None:
        for name in self.inputs:
            setattr(self.owner, name, prune_linear_layer(getattr(self.owner, name), units))
        self.output_owner.dense = prune_linear_layer(self.output, units, dim=1)
        if self.head_size:
            heads = len(units) // self.head_size
            vars(self.owner).update(num_attention_heads=heads, all_head_size=len(units))


def blocks_of(encoder: Any) -> list[Block]:
    blocks = []
    try:
        for layer in encoder.encoder.layer:
            heads = layer.attention.self
            inputs = "query", "key", "value"
            if not all(isinstance(getattr(heads, name), torch.nn.Linear) for name in inputs):
                raise AttributeError
            blocks.append(Block(heads, inputs, layer.attention.output, heads.attention_head_size))
            blocks.append(Block(layer.intermediate, ["dense"], layer.output))
    except AttributeError:
        kind = encoder.config.model_type
        raise InputError(f"the layers of {kind} are not laid out as BERT's are") from None
    return blocks
