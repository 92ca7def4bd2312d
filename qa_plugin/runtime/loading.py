"""Opens a model on the lightest half that can run it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from qa_plugin.core.errors import InputError, first_line, located
from qa_plugin.core.installs import training_half
from qa_plugin.runtime import hub
from qa_plugin.runtime.archives import is_archive, opened, read_config
from qa_plugin.runtime.exported import NeedsTorch, load_exported
from qa_plugin.runtime.options import LoadedModel, LoadOptions, overridden


def load_model(name: str, options: LoadOptions, *, on_torch: bool = False) -> LoadedModel:
    """`name` is an archive, the folder of a training run, or a Hugging Face model."""
    if is_archive(name):
        loaded = _load_archive(name, options, on_torch)
    elif not on_torch and (archive := hub.converted(name, options)):
        loaded = _load_archive(str(archive), options, on_torch)
    else:
        with located(name):
            loaded = _torch_loading("converting a Hugging Face model").load_checkpoint(
                name, options
            )
    if options.no_answer is False:
        loaded.engine.always_answer()
    if options.skim is not None:
        loaded.engine.set_skim(options.skim)
    return loaded


def load_unpacked(folder: Path, options: LoadOptions, *, on_torch: bool = False) -> LoadedModel:
    """With `on_torch`, even an exported archive is loaded through AllenNLP."""
    config = overridden(read_config(folder), options.overrides)
    if not on_torch:
        with suppress(NeedsTorch):
            try:
                return load_exported(folder, config)
            except (TypeError, KeyError, AttributeError) as error:
                raise InputError(f"its config is faulty: {first_line(error)}") from error
    return _torch_loading("an archive that is not exported").load_folder(folder, options)


def _load_archive(name: str, options: LoadOptions, on_torch: bool) -> LoadedModel:
    with opened(name) as folder, located(name):
        return load_unpacked(folder, options, on_torch=on_torch)


def _torch_loading(purpose: str) -> Any:
    return training_half("qa_plugin.archives.loading", purpose)
