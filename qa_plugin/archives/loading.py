"""Loads a model through AllenNLP, and leaves torch's generator as it was."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.common.plugins import discover_plugins, import_plugins
from allennlp.common.util import import_module_and_submodules
from allennlp.models import load_archive

from qa_plugin.archives.checking import is_our_model, names_unregistered_type
from qa_plugin.archives.from_archive import FROM_ARCHIVE
from qa_plugin.archives.hugging_face import from_hugging_face
from qa_plugin.core.errors import InputError, first_line
from qa_plugin.data.reader import QaReader
from qa_plugin.models.base import QaModel
from qa_plugin.models.predictors import AnswerPredictor
from qa_plugin.models.task import TaskModel
from qa_plugin.runtime.archives import Config, read_config, section
from qa_plugin.runtime.options import LoadedModel, LoadOptions, overridden


def load_folder(folder: Path, options: LoadOptions) -> LoadedModel:
    """Of an unpacked archive."""
    with torch.random.fork_rng(devices=[]):
        return _ready(*model_and_reader(folder, options), options)


def load_checkpoint(name: str, options: LoadOptions) -> LoadedModel:
    """Of a Hugging Face model."""
    with torch.random.fork_rng(devices=[]), TemporaryDirectory() as folder:
        _, model, reader = from_hugging_face(
            name, Path(folder), options.no_answer, _changes(options)
        )
        return _ready(model, reader, options)


def model_and_reader(folder: Path, options: LoadOptions) -> tuple[QaModel, QaReader]:
    """Of an unpacked archive, which must be one of ours."""
    config = overridden(read_config(folder), options.overrides)
    if options.packages is not None:
        import_packages(config, options.packages)
    kind = section(config["model"]).get("type")
    if not (is_our_model(config) or kind == FROM_ARCHIVE):
        raise InputError(
            f"its model, {kind!r}, is not one of ours. `import` converts a stock BiDAF; "
            "a model of your own needs its module imported, or named in .allennlp_plugins"
        )
    try:
        archive: Any = load_archive(str(folder), overrides=_changes(options) or "")
    except InputError:
        raise
    except (ConfigurationError, RuntimeError, TypeError, ValueError, OSError) as error:
        raise InputError(f"it cannot be loaded: {first_line(error)}") from error
    if isinstance(archive.model, TaskModel) and not options.any_task:
        raise InputError(
            f"its model, {kind!r}, finds no spans in passages; it is for `evaluate`, `predict`, "
            "`serve` and the Python API"
        )
    return archive.model.eval(), archive.validation_dataset_reader


def import_packages(config: Config, packages: Any) -> None:
    """As the `allennlp` command does, but for allennlp-models, which is slow and seldom needed."""
    for plugin in discover_plugins():
        import_module(plugin)
    for package in packages:
        import_module_and_submodules(package)
    if names_unregistered_type(config):
        import_plugins()


def _changes(options: LoadOptions) -> Config:
    precision = {"model.precision": options.precision} if options.precision else {}
    return {**options.overrides, **precision}


def _ready(model: QaModel, reader: QaReader, options: LoadOptions) -> LoadedModel:
    if options.cuda_device >= 0:
        try:
            check_for_gpu(options.cuda_device)
        except ConfigurationError:
            raise InputError(f"there is no GPU {options.cuda_device}") from None
        model.cuda(options.cuda_device)
    predictor = AnswerPredictor(model, reader)
    if options.lone_questions:
        predictor.prepare_for_lone_questions()
    return LoadedModel(predictor.pipeline.engine, reader.entries, predictor, reader.max_instances)
