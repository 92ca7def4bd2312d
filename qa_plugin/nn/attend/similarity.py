"""
Similarities S between a passage token h and a question token u, which AllenNLP lacks or computes
slowly: (batch, passage steps, width), (batch, question steps, width) -> (batch, both steps).

All start near the dot product, so that like words match from the first step. From zero-mean
weights, matching is slow to be learned, and a short run would compare starts and not ideas.
"""

import math

import torch
from allennlp.modules.matrix_attention import BilinearMatrixAttention, MatrixAttention

_BEND = 0.66  # where tanh curves most: its second derivative is -0.77 there
_QUESTION_STEPS = 64  # at once, which bounds the memory of a long question


@MatrixAttention.register("qa_trilinear")
class TrilinearSimilarity(MatrixAttention):
    """w · [h; u; h ∘ u], without the (passage, question, 3 * width) tensor."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        bound = math.sqrt(6 / (3 * input_dim + 1))
        self.weight = torch.nn.Parameter(torch.empty(3 * input_dim).uniform_(-bound, bound))
        self.weight.data[2 * input_dim :] += 1

    def forward(self, matrix_1: torch.Tensor, matrix_2: torch.Tensor) -> torch.Tensor:
        of_first, of_second, of_product = self.weight.chunk(3)
        keys = matrix_2 * of_product + of_first
        return matrix_1 @ keys.transpose(1, 2) + (matrix_2 * of_second).sum(-1)[:, None]


@MatrixAttention.register("qa_bilinear")
class BilinearSimilarity(BilinearMatrixAttention):
    """h W u: AllenNLP's, with the identity added to its first weights."""

    def __init__(self, input_dim: int) -> None:
        super().__init__(input_dim, input_dim)
        self._weight_matrix.data += torch.eye(input_dim)


@MatrixAttention.register("qa_mlp")
class MlpSimilarity(MatrixAttention):
    """w · tanh(W [h; u] + b)"""

    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.first = torch.nn.Linear(input_dim, hidden_dim)
        self.second = torch.nn.Linear(input_dim, hidden_dim, bias=False)
        self.output = torch.nn.Linear(hidden_dim, 1, bias=False)
        start_near_a_distance(self.first, self.second, self.output.weight[0])

    def forward(self, matrix_1: torch.Tensor, matrix_2: torch.Tensor) -> torch.Tensor:
        of_passage, of_question = self.first(matrix_1), self.second(matrix_2)
        if of_question.size(1) <= _QUESTION_STEPS or torch.jit.is_tracing():
            return self._scores(of_passage, of_question)
        parts = of_question.split(_QUESTION_STEPS, 1)
        return torch.cat([self._scores(of_passage, part) for part in parts], -1)

    def _scores(self, of_passage: torch.Tensor, of_question: torch.Tensor) -> torch.Tensor:
        hidden = of_passage[:, :, None] + of_question[:, None]  # (batch, both steps, hidden)
        return self.output(hidden.tanh()).squeeze(-1)


@torch.no_grad()
def start_near_a_distance(
    of_passage: torch.nn.Linear, of_question: torch.nn.Linear, output: torch.Tensor
) -> None:
    """
    Sets the first weights of a score output · tanh(of_passage(h) + of_question(u)).

    With x = p · (h - u), a pair of units tanh(b + x) + tanh(b - x) is about c - 0.77 x².
    Over many directions p they add up to -|h - u|² / 2, the dot product but for the norms.
    """
    width, pairs = of_passage.in_features, len(output) // 2
    directions = torch.nn.init.orthogonal_(torch.empty(pairs, width))
    both_ways = torch.cat([directions, -directions])
    of_passage.weight[: 2 * pairs] = both_ways
    of_question.weight[: 2 * pairs] = -both_ways
    of_passage.bias[: 2 * pairs] = _BEND
    output[: 2 * pairs] = max(1, width / max(1, pairs)) / (2 * 0.77)
