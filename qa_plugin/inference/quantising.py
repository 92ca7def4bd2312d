"""Weights in eight bits, and activations rounded to eight as they come."""

import logging
from collections import Counter
from pathlib import Path

import torch

SMALLEST_QUANTISED = 16  # narrower products cost nothing, and the last one gives the logits


def scale_by_token(model: torch.nn.Module) -> None:
    """
    Before tracing. ONNX Runtime rounds a whole tensor by one step, and inside a feed-forward block
    a few tokens are so large that the rest would round to nothing.
    """
    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, torch.nn.Linear) and child.in_features > child.out_features:
                setattr(module, name, _TokenScaled(child))


class _TokenScaled(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scale = inputs.abs().amax(-1, keepdim=True).clamp(min=1e-6)
        product = (inputs * (1 / scale)) @ self.linear.weight.t() * scale
        return product if self.linear.bias is None else product + self.linear.bias


def quantise(path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph = onnx.load(path).graph
    narrow = {
        weight.name
        for weight in graph.initializer
        if len(weight.dims) < 2 or weight.dims[-1] < SMALLEST_QUANTISED
    }
    exact = [n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] in narrow]
    # The quantiser reshapes an LSTM's weights in place, which breaks any other use of them.
    uses = Counter(name for node in graph.node for name in node.input)
    exact += [n.name for n in graph.node if n.op_type == "LSTM" and uses[n.input[1]] > 1]
    logging.disable(logging.WARNING)  # a line for every product that it passes over
    try:
        quantize_dynamic(
            path,
            path,
            op_types_to_quantize=["MatMul", "LSTM"],
            nodes_to_exclude=exact,
            per_channel=True,
        )
    finally:
        logging.disable(logging.NOTSET)
