"""The fusion β of a passage token with what it attended to."""

import torch
from allennlp.common import Registrable


class Fusion(torch.nn.Module, Registrable):
    """Joins parts of shape (batch, steps, width), whose widths add up to `input_dim`."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.output_dim = input_dim


@Fusion.register("qa_concat")
class ConcatFusion(Fusion):
    """[parts], as in the paper."""

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat(parts, -1)


@Fusion.register("qa_mlp")
class MlpFusion(Fusion):
    """max(0, W [parts] + b)"""

    def __init__(self, input_dim: int, output_dim: int) -> None:
        super().__init__(output_dim)
        self.linear = torch.nn.Linear(input_dim, output_dim)

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        return self.linear(torch.cat(parts, -1)).relu()
