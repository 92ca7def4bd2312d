from functools import partial
from typing import Any, Optional

import torch
from allennlp.training.optimizers import Optimizer, make_parameter_groups
from more_itertools import chunked, map_reduce

from qa_plugin.nn.execution.lanes import TorchLanes
from qa_plugin.nn.execution.precision import has_bf16

# The quintic that Jordan et al. (2024) fitted to pull singular values towards 1 in five steps.
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_SMALLEST_MATRIX = 16
_STACKED_NUMBERS = 200_000  # so that a stack stays in the cache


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
        # Fused AdamW offers to unscale gradients and to skip an overflow itself. Our step would do
        # neither, so `use_amp`'s scaler must.
        self._step_supports_amp_scaling = False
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
        gradients = {weight: weight.grad for weight in self._matrices if weight.grad is not None}
        for group in self.param_groups:
            if weights := [weight for weight in group["params"] if weight in gradients]:
                lanes = TorchLanes(weights[0].device.type)
                lanes.map(partial(self._step_alike, group), self._stacks(weights))
        for weight in gradients:
            weight.grad = None
        super().step()  # AdamW passes over parameters without a gradient
        for weight, gradient in gradients.items():
            weight.grad = gradient

    def _stacks(self, weights: list[torch.Tensor]) -> list[list[torch.Tensor]]:
        """Matrices of one shape, largest first. A small product costs little more than its call."""
        alike = map_reduce(weights, lambda weight: (weight.shape, self._matrices[weight]))
        stacks = [
            stack
            for same in alike.values()
            for stack in chunked(same, max(1, _STACKED_NUMBERS // same[0].numel()))
        ]
        return sorted(stacks, key=lambda stack: -len(stack) * stack[0].numel())

    def _step_alike(self, group: Any, weights: list[torch.Tensor]) -> None:
        first = weights[0]
        directions = first.new_empty(len(weights), *first.shape)
        for weight, direction in zip(weights, directions, strict=True):
            state, gradient = self.state[weight], weight.grad
            assert gradient is not None
            if not state:  # AdamW wants a "step" in every state that it loads
                state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(gradient, 1 - self._momentum)
            torch.lerp(gradient, state["momentum"], self._momentum, out=direction)
        blocks = directions.view(len(weights) * self._matrices[first], -1, first.size(1))
        step_size = group["lr"] * 0.2 * max(blocks.shape[1:]) ** 0.5
        low = self.may_use_bf16 and has_bf16(first.device.type)
        steps = orthogonalise(blocks, low).to(first.dtype).reshape_as(directions)
        for weight, step in zip(weights, steps, strict=True):
            weight.mul_(1 - group["lr"] * group["weight_decay"]).add_(step, alpha=-step_size)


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
