"""Weights in eight bits, and activations rounded to eight as they come."""

import logging
import re
from collections import Counter
from pathlib import Path

import numpy
import torch

from qa_plugin.core.installs import ONNX_MODULES, require
from qa_plugin.runtime.onnx import SEVEN_BITS, onnx_runtime

SMALLEST_QUANTISED = 16  # narrower products cost nothing, and the last one gives the logits
WEIGHT_LEVELS = 64  # on each side of zero, in ONNX Runtime's seven bits


def prepare_for_int8(model: torch.nn.Module) -> None:
    """Replaces, before tracing, the layers that ONNX Runtime would round badly or not at all."""
    for path, module in list(model.named_modules()):
        for name, child in module.named_children():
            if isinstance(child, torch.nn.Linear) and _ends_feed_forward(f"{path}.{name}", child):
                setattr(module, name, _TokenScaled(child))
            elif type(child) is torch.nn.Embedding and name == "word_embeddings":
                setattr(module, name, _Int8Embedding(child.weight.data))


@torch.no_grad()
def round_at_random(model: torch.nn.Module) -> None:
    """
    For weights that came out of int8 and were trained a little. Most have moved by less than half
    a step, so the nearest level is the old one. Rounded at random, they keep their move on average.
    """
    generator = torch.Generator().manual_seed(0)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear) and layer.out_features >= SMALLEST_QUANTISED:
            steps = layer.weight.abs().amax(1, keepdim=True).clamp(min=1e-9) / WEIGHT_LEVELS
            levels = layer.weight / steps + torch.rand(layer.weight.shape, generator=generator)
            layer.weight.copy_(levels.floor().clamp(-WEIGHT_LEVELS, WEIGHT_LEVELS) * steps)


def _ends_feed_forward(path: str, linear: torch.nn.Linear) -> bool:
    """In BERT's layers by its name, since pruning changes their shapes; elsewhere by its shape."""
    if found := re.search(r"\.layer\.\d+\.(attention|intermediate|output)\.", path):
        return found[1] == "output"
    return linear.in_features > linear.out_features


class _Int8Embedding(torch.nn.Module):
    """Each row has a step of its own, since words' vectors differ much in size."""

    levels: torch.Tensor
    steps: torch.Tensor

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("steps", table.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127)
        self.register_buffer("levels", (table / self.steps).round().to(torch.int8))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.levels[ids].float() * self.steps[ids]


class _TokenScaled(torch.nn.Module):
    """
    ONNX Runtime rounds a whole tensor by one step, and inside a feed-forward block a few tokens
    are so large that the rest would round to nothing.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scale = inputs.abs().amax(-1, keepdim=True).clamp(min=1e-6)
        product = (inputs * (1 / scale)) @ self.linear.weight.t() * scale
        return product if self.linear.bias is None else product + self.linear.bias


def quantise(path: Path) -> None:
    """Rewrites the graph in this file."""
    onnx_runtime()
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
            reduce_range=True,
        )
    finally:
        logging.disable(logging.NOTSET)
    quantised = onnx.load(path)
    quantised.producer_name = SEVEN_BITS
    onnx.save(quantised, path)


def weights_in(path: Path) -> dict[str, numpy.ndarray]:
    """The tensors of the graph in this file, with those that were rounded scaled back."""
    require("training an exported archive", *ONNX_MODULES)
    import onnx

    stored = {
        each.name: onnx.numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer
    }
    for name, levels in stored.items():
        for rounded, step in (("_quantized", "_scale"), (".levels", ".steps")):
            if name.endswith(rounded) and levels.ndim == 2:
                stored[name] = levels * stored[name.removesuffix(rounded) + step]
    return stored
