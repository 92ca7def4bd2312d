from typing import Any

import torch
from allennlp.modules import Seq2SeqEncoder

from qa_plugin.nn.dropout import SequenceDropout
from qa_plugin.nn.encode.onnx_lstm import onnx_bilstm


@Seq2SeqEncoder.register("qa_bilstm")
class BiLstm(Seq2SeqEncoder):
    """
    A bidirectional LSTM without packed sequences, which miss the CPU's fused kernel.

    The backward direction is a forward LSTM over each row reversed by its own length, so padding
    always comes last and the result is exact. Outputs at padding are arbitrary. Dropout falls
    between layers.
    """

    def __init__(
        self, input_dim: int, hidden_dim: int, num_layers: int = 1, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self._input_dim, self._output_dim = input_dim, 2 * hidden_dim
        widths = [input_dim] + [2 * hidden_dim] * (num_layers - 1)
        self.rightward = torch.nn.ModuleList(_lstm(width, hidden_dim) for width in widths)
        self.leftward = torch.nn.ModuleList(_lstm(width, hidden_dim) for width in widths)
        self.dropout = SequenceDropout(dropout)

    def get_input_dim(self) -> int:
        return self._input_dim

    def get_output_dim(self) -> int:
        return self._output_dim

    def is_bidirectional(self) -> bool:
        return True

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """(batch, steps, input) -> (batch, steps, 2 * hidden)"""
        if torch.jit.is_tracing() and torch.onnx.is_in_onnx_export():  # the first is per thread
            return self._as_onnx_layers(inputs, mask)
        reversal = Reversal(mask)
        for depth, (right, left) in enumerate(zip(self.rightward, self.leftward, strict=True)):
            inputs = self.dropout(inputs) if depth else inputs
            rightward, leftward = right(inputs.transpose(0, 1))[0], left(reversal.apply(inputs))[0]
            inputs = torch.cat([rightward.transpose(0, 1), reversal.undo(leftward)], -1)
        return inputs

    def _as_onnx_layers(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states, lengths = inputs.transpose(0, 1), mask.sum(1).int()
        for directions in zip(self.rightward, self.leftward, strict=True):
            states = onnx_bilstm(states, lengths, directions)
        return states.transpose(0, 1)


def _lstm(input_dim: int, hidden_dim: int) -> torch.nn.LSTM:
    lstm = torch.nn.LSTM(input_dim, hidden_dim)
    # Under torch's weights each layer shrinks its input fourfold, and a deep stack starts slowly.
    torch.nn.init.normal_(lstm.get_parameter("weight_ih_l0"), std=2 / input_dim**0.5)
    return lstm


class Reversal:
    """Reverses each row's real steps and puts time first, in one copy."""

    def __init__(self, mask: torch.Tensor) -> None:
        self._batch, self._steps = mask.shape
        step = torch.arange(self._steps, device=mask.device)
        row = torch.arange(self._batch, device=mask.device)[:, None]
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - step, step)
        self._order = (row * self._steps + mirrored).t().flatten()
        self._inverse = (mirrored * self._batch + row).flatten()

    def apply(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = _permute(inputs.flatten(0, 1), self._order, self._inverse)
        return rows.view(self._steps, self._batch, -1)

    def undo(self, outputs: torch.Tensor) -> torch.Tensor:
        rows = _permute(outputs.flatten(0, 1), self._inverse, self._order)
        return rows.view(self._batch, self._steps, -1)


def _permute(rows: torch.Tensor, order: torch.Tensor, inverse: torch.Tensor) -> torch.Tensor:
    if not rows.requires_grad:
        return rows.index_select(0, order)
    return _Permute.apply(rows, order, inverse)


class _Permute(torch.autograd.Function):
    """`index_select` for a permutation, whose gradient is a copy instead of a slow scatter."""

    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor, order: torch.Tensor, inverse: torch.Tensor) -> Any:
        ctx.inverse = inverse
        return rows.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        return gradient.index_select(0, ctx.inverse), None, None
