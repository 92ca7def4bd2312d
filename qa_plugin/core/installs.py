"""What this install has. The light half reaches the training half only through here."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from qa_plugin.core.errors import InputError

INSTALL_FULL = "pip install '.[serve]'"
INSTALL_ALLENNLP = "pip install --no-deps allennlp==2.10.1 allennlp-models==2.10.1"
ONNX_MODULES = "onnx", "onnxruntime"  # what tracing a network needs


def has_training_half() -> bool:
    return is_installed("allennlp", "qa_plugin.models")


def is_installed(*modules: str) -> bool:
    return all(map(find_spec, modules))


def training_half(module: str, purpose: str) -> Any:
    """Imports a module that needs torch and AllenNLP, or says how to install them."""
    if not has_training_half():
        raise InputError(
            f"{purpose} needs the full package. In a clone, run:\n"
            f"    {INSTALL_FULL}\n    {INSTALL_ALLENNLP}"
        )
    if "allennlp" not in sys.modules:
        with warnings.catch_warnings():  # those of its imports, and the filters that they add
            warnings.simplefilter("ignore")
            import_module("allennlp")  # which brings in `qa_plugin.plugin`
    return import_module(module)


def require(purpose: str, *modules: str) -> None:
    """For optional libraries whose names on PyPI are those of their modules."""
    if not is_installed(*modules):
        raise InputError(f"{purpose} needs more. Run:\n    pip install {' '.join(modules)}")
