"""
Reading comprehension: `load` a model, then ask it questions.

Importing this package imports neither torch nor AllenNLP. Once a program has imported AllenNLP,
before or after us, our readers and models are registered with it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qa_plugin.core.errors import InputError
from qa_plugin.core.installs import has_training_half
from qa_plugin.core.version import VERSION

if TYPE_CHECKING:
    from qa_plugin.runtime.api import Answerer, load

__all__ = ["Answerer", "InputError", "load"]
__version__ = VERSION


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `qa --help` does not wait for numpy."""
    if name in __all__:
        return getattr(import_module("qa_plugin.runtime.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if has_training_half():
    from wrapt import register_post_import_hook

    register_post_import_hook(lambda _: import_module("qa_plugin.plugin"), "allennlp")
