"""Layers that turn a word into a vector without looking at its neighbours."""

from typing import Optional

import torch
from allennlp.modules import Highway, Seq2SeqEncoder, TokenEmbedder
from torch.nn import functional

from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.execution.lanes import generator
from qa_plugin.nn.execution.precision import in_product_type

BYTE_IDS = 262


@TokenEmbedder.register("qa_char_cnn")
class CharacterCnn(TokenEmbedder):
    """
    Max-pooled filters over a word's bytes. A word shorter than a filter is padded to it. The bytes'
    vectors start with a standard deviation of `initial_scale`.
    """

    def __init__(
        self,
        embedding_dim: int = 16,
        num_filters: int = 100,
        width: int = 5,
        dropout: float = 0.0,
        initial_scale: float = 1.0,
    ) -> None:
        super().__init__()
        self._width = width
        self.embedding = torch.nn.Embedding(BYTE_IDS, embedding_dim, padding_idx=0)
        self.embedding.weight.data *= initial_scale
        self.filters = torch.nn.Linear(width * embedding_dim, num_filters)
        self.dropout = SequenceDropout(dropout)

    def get_output_dim(self) -> int:
        return self.filters.out_features

    def forward(self, token_characters: torch.Tensor) -> torch.Tensor:
        """(..., bytes) -> (..., filters)"""
        ids = token_characters.flatten(0, -2)
        ids = functional.pad(ids, (0, max(0, self._width - ids.size(1))))
        embedded = self.dropout(in_product_type(self.embedding(ids)))
        # Side by side, the filter's positions make one matrix product.
        count = ids.size(1) - self._width + 1
        grams = torch.cat([embedded[:, i : i + count] for i in range(self._width)], -1)
        outside = ids[:, self._width - 1 :] == 0
        outside[:, 0] = False
        scores = self.filters(grams).mul_(~outside[..., None])
        # `max` also finds where it is, which is slow but makes its gradient quick.
        pooled = scores.max(1).values if scores.requires_grad else scores.amax(1)
        return pooled.relu().view(*token_characters.shape[:-1], -1)


@TokenEmbedder.register("qa_entity")
class EntityEmbedder(TokenEmbedder):
    """Fixed random vectors that tell a question's entities apart, redrawn at each training step."""

    vectors: torch.Tensor

    def __init__(self, embedding_dim: int, num_entities: int = 1000) -> None:
        super().__init__()
        vectors = torch.randn(num_entities, embedding_dim) / 2
        self.register_buffer("vectors", vectors)

    def get_output_dim(self) -> int:
        return self.vectors.size(1)

    def forward(self, entities: torch.Tensor) -> torch.Tensor:
        count = len(self.vectors)
        rows = entities % count
        if self.training:
            rows = torch.randperm(count, generator=generator(), device=rows.device)[rows]
        return self.vectors[rows] * (entities > 0)[..., None]


@Seq2SeqEncoder.register("qa_highway")
class HighwayEncoder(Seq2SeqEncoder):
    """AllenNLP's highway network, after a projection if `output_dim` is given."""

    def __init__(self, input_dim: int, num_layers: int = 2, output_dim: Optional[int] = None):
        super().__init__()
        self._output_dim = output_dim or input_dim
        self.projection = (
            torch.nn.Linear(input_dim, output_dim) if output_dim else torch.nn.Identity()
        )
        self.highway = Highway(self._output_dim, num_layers)

    def get_output_dim(self) -> int:
        return self._output_dim

    def forward(self, inputs: torch.Tensor, mask: Optional[torch.Tensor] = None) -> torch.Tensor:
        return self.highway(self.projection(inputs))
