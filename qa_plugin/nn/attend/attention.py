"""What AllenNLP's attentions lack of the lecture's table, and self-attention over any score."""

from typing import Optional

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Attention, Seq2SeqEncoder
from allennlp.modules.matrix_attention import MatrixAttention

from qa_plugin.nn.build import build
from qa_plugin.nn.masking import attend


@Attention.register("qa_location")
class LocationAttention(Attention):
    """W s: a score for each position, whatever stands there. Later positions share the last."""

    def __init__(self, vector_dim: int, max_length: int = 400, normalize: bool = True) -> None:
        super().__init__(normalize)
        self.positions = torch.nn.Linear(vector_dim, max_length, bias=False)

    def _forward_internal(self, vector: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
        position = torch.arange(matrix.size(1), device=matrix.device)
        return self.positions(vector)[:, position.clamp(max=self.positions.out_features - 1)]


@Attention.register("qa_local")
class LocalAttention(Attention):
    """
    Luong et al.'s local-p: `attention` within `radius` of the position
    p = (length - 1) · sigmoid(v · tanh(W s)), times a Gaussian about p with σ = radius / 2.
    """

    def __init__(self, vector_dim: int, attention: Lazy[Attention], radius: int = 10) -> None:
        super().__init__()
        if radius < 1:
            raise ConfigurationError("the radius of local attention must be at least 1")
        self._radius = radius
        self.attention = build(attention, vector_dim)
        self.centre = torch.nn.Sequential(
            torch.nn.Linear(vector_dim, vector_dim, bias=False),
            torch.nn.Tanh(),
            torch.nn.Linear(vector_dim, 1, bias=False),
        )

    def forward(
        self, vector: torch.Tensor, matrix: torch.Tensor, matrix_mask: Optional[torch.Tensor] = None
    ) -> torch.Tensor:
        mask = torch.ones_like(matrix[..., 0]).bool() if matrix_mask is None else matrix_mask
        centre = (mask.sum(1, keepdim=True) - 1) * self.centre(vector).float().sigmoid()
        distance = torch.arange(matrix.size(1), device=matrix.device) - centre
        weights = self.attention(vector, matrix, mask & (distance.abs() <= self._radius))
        return weights * torch.exp(-2 * (distance / self._radius) ** 2)


@Seq2SeqEncoder.register("qa_self_attention")
class SelfAttention(Seq2SeqEncoder):
    """x + max(0, W [x; c; x ∘ c] + b), where c is what x attends to among the other tokens."""

    def __init__(self, input_dim: int, similarity: Lazy[MatrixAttention]) -> None:
        super().__init__()
        self.similarity = build(similarity, input_dim)
        self.combine = torch.nn.Linear(3 * input_dim, input_dim)

    def get_output_dim(self) -> int:
        return self.combine.out_features

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        # A token may not attend to itself, or it would attend to little else, unless it is alone.
        itself = torch.eye(mask.size(1), device=mask.device)
        context = attend(self.similarity(inputs, inputs) - 1e9 * itself, mask, inputs)
        return inputs + self.combine(torch.cat([inputs, context, inputs * context], -1)).relu()
