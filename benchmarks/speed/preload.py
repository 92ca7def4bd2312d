"""What the `allennlp` command imports. Each timed process is forked from one that has it."""

from typing import Any

import torch._dynamo  # noqa: F401  # or the first optimiser would import it
from allennlp.common import cached_transformers
from allennlp.common.plugins import import_plugins

import benchmarks.speed.systems  # noqa: F401

_get_tokenizer = cached_transformers.get_tokenizer


def get_tokenizer(name: str, add_special_tokens: bool = True, **options: Any) -> Any:
    """Stock `transformer_qa` passes an idle option, which transformers now refuses."""
    return _get_tokenizer(name, **options)


cached_transformers.get_tokenizer = get_tokenizer
import_plugins()
