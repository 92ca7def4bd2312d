from typing import Any, Optional

import torch
from allennlp.training.optimizers import Optimizer, make_parameter_groups

from qa_plugin.nn.hardware import has_bf16
from qa_plugin.nn.lanes import side_by_side

# The quintic that Jordan et al. (2024) fitted to pull singular values towards 1 in five steps.
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_SMALLEST_MATRIX = 16


@Optimizer.register("qa_muon")
class Muon(Optimizer, torch.optim.AdamW):
    """
    Muon for the weight matrices, and AdamW for embeddings and vectors, at one learning rate.

    Muon steps along the orthogonalised momentum, scaled to the size of an AdamW step. torch's own
    takes matrices only, always computes in bf16, and is missing from the classic stack.
    """

    def __init__(
        self,
        model_parameters: list[tuple[str, torch.nn.Parameter]],
        parameter_groups: Optional[list[tuple[list[str], dict[str, Any]]]] = None,
        lr: float = 2e-3,
        momentum: float = 0.9,
        weight_decay: float = 0.01,
    ) -> None:
        groups = make_parameter_groups(model_parameters, parameter_groups)
        fused = {"fused": True} if torch.__version__ >= "2.4" else {}
        super().__init__(groups, lr=lr, betas=(0.9, 0.98), weight_decay=weight_decay, **fused)
        self._momentum = momentum
        self.may_use_bf16 = True  # the trainer passes on a model's wish for fp32
        # An LSTM's weight is four gates' matrices, which are cheaper to take one by one.
        self._matrices: dict[torch.Tensor, int] = {
            parameter: 4 if "weight_ih" in name or "weight_hh" in name else 1
            for name, parameter in model_parameters
            if parameter.dim() == 2
            and min(parameter.shape) >= _SMALLEST_MATRIX
            and "embed" not in name
        }

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        matrices = [
            (weight, weight.grad, group)
            for group in self.param_groups
            for weight in group["params"]
            if weight in self._matrices and weight.grad is not None
        ]
        device = matrices[0][0].device if matrices else torch.device("cpu")
        side_by_side(lambda matrix: self._step_matrix(*matrix), matrices, device)
        for weight, _, _ in matrices:
            weight.grad = None
        super().step()  # AdamW passes over parameters without a gradient
        for weight, gradient, _ in matrices:
            weight.grad = gradient

    def _step_matrix(self, weight: torch.Tensor, gradient: torch.Tensor, group: Any) -> None:
        state = self.state[weight]
        if not state:  # AdamW wants a "step" in every state that it loads
            state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(gradient, 1 - self._momentum)
        blocks = gradient.lerp(state["momentum"], self._momentum)
        blocks = blocks.view(self._matrices[weight], -1, weight.size(1))
        step_size = group["lr"] * 0.2 * max(blocks.shape[1:]) ** 0.5
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        low = self.may_use_bf16 and has_bf16(weight.device.type)
        weight.add_(orthogonalise(blocks, low).reshape_as(weight), alpha=-step_size)


def orthogonalise(matrix: torch.Tensor, bf16: bool = False) -> torch.Tensor:
    """Nearly U Vᵀ, for each U Σ Vᵀ in a batch of matrices."""
    if matrix.size(1) > matrix.size(2):
        return orthogonalise(matrix.mT, bf16).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    matrix = matrix.bfloat16() if bf16 else matrix
    for _ in range(5):
        gram = matrix @ matrix.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.baddbmm(matrix, polynomial, matrix, beta=linear)
    return matrix
