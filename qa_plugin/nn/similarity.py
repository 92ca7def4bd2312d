"""Similarities S between passage and question tokens that AllenNLP lacks or computes slowly."""

import math

import torch
from allennlp.modules.matrix_attention import MatrixAttention


@MatrixAttention.register("qa_trilinear")
class TrilinearSimilarity(MatrixAttention):
    """w · [h; u; h ∘ u], without the (passage, question, 3 * width) tensor."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        bound = math.sqrt(6 / (3 * input_dim + 1))
        self.weight = torch.nn.Parameter(torch.empty(3 * input_dim).uniform_(-bound, bound))
        # Start near a dot product: from zero-mean weights, matching is slow to be learned.
        self.weight.data[2 * input_dim :] += 1

    def forward(self, matrix_1: torch.Tensor, matrix_2: torch.Tensor) -> torch.Tensor:
        of_first, of_second, of_product = self.weight.chunk(3)
        keys = matrix_2 * of_product + of_first
        return matrix_1 @ keys.transpose(1, 2) + (matrix_2 * of_second).sum(-1)[:, None]


@MatrixAttention.register("qa_mlp")
class MlpSimilarity(MatrixAttention):
    """w · tanh(W [h; u] + b)"""

    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.first = torch.nn.Linear(input_dim, hidden_dim)
        self.second = torch.nn.Linear(input_dim, hidden_dim, bias=False)
        self.output = torch.nn.Linear(hidden_dim, 1, bias=False)

    def forward(self, matrix_1: torch.Tensor, matrix_2: torch.Tensor) -> torch.Tensor:
        hidden = self.first(matrix_1)[:, :, None] + self.second(matrix_2)[:, None]
        return self.output(hidden.tanh()).squeeze(-1)
