"""ONNX's own bidirectional LSTM, which takes each row's length and so needs no reversing."""

from collections.abc import Sequence
from typing import Any

import torch

_GATES_IN_ONNX_ORDER = [0, 3, 1, 2]  # torch has input, forget, cell, output


def onnx_bilstm(
    inputs: torch.Tensor, lengths: torch.Tensor, directions: Sequence[torch.nn.Module]
) -> torch.Tensor:
    """Only for tracing. (steps, batch, input), (batch,) -> (steps, batch, 2 * hidden)"""

    def of_both(name: str) -> torch.Tensor:
        gates = [lstm.get_parameter(name).chunk(4) for lstm in directions]
        return torch.stack([torch.cat([own[i] for i in _GATES_IN_ONNX_ORDER]) for own in gates])

    biases = torch.cat([of_both("bias_ih_l0"), of_both("bias_hh_l0")], 1)
    weights = of_both("weight_ih_l0"), of_both("weight_hh_l0"), biases
    states = _Node.apply(inputs, *weights, lengths, directions[0].hidden_size)
    return torch.cat(states.unbind(1), -1)


class _Node(torch.autograd.Function):
    """Tracing needs only the shape from `forward`; an export is checked against the real layer."""

    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, *rest: Any) -> torch.Tensor:
        return inputs.new_zeros(inputs.size(0), 2, inputs.size(1), rest[-1])

    @staticmethod
    def symbolic(graph: Any, inputs: Any, *rest: Any) -> Any:
        *tensors, hidden = rest
        states = graph.op(
            "LSTM", inputs, *tensors, hidden_size_i=hidden, direction_s="bidirectional"
        )
        return states.setType(inputs.type().with_sizes([None, 2, None, hidden]))
