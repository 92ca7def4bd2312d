from typing import TypeVar

from allennlp.common import Lazy

T = TypeVar("T")

# What AllenNLP's encoders and attentions each call the width of their input.
_WIDTH_NAMES = (
    "input_dim",
    "input_size",
    "tensor_1_dim",
    "tensor_2_dim",
    "matrix_1_dim",
    "matrix_2_dim",
    "vector_dim",
    "matrix_dim",
)


def build(layer: Lazy[T], width: int) -> T:
    """Construct a layer for inputs of this width, so that no config has to state it."""
    return layer.construct(**dict.fromkeys(_WIDTH_NAMES, width))
