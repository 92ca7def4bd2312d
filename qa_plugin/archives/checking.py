"""
What an archive's config may name before AllenNLP builds it: nothing that runs code of the
config's choosing, and nothing that is fetched. What the user overrides is the user's own choice.
"""

import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from typing import Any

from allennlp.common import FromParams, Registrable
from allennlp.data import DatasetReader, Tokenizer

from qa_plugin.core.errors import InputError
from qa_plugin.core.files import is_url
from qa_plugin.data.reader import QaReader
from qa_plugin.data.tokenizers import OffsetTokenizer
from qa_plugin.models.base import QaModel
from qa_plugin.runtime.archives import Config, section
from qa_plugin.text.bpe import CODES_IN_ARCHIVE
from qa_plugin.text.subwords import TOKENIZER_IN_ARCHIVE

READERS = "dataset_reader", "validation_dataset_reader"
# Loading and `evaluate` build these. The trainer and the data's paths are only a record.
_BUILT = *READERS, "model", "data_loader", "validation_data_loader", "evaluation"
_DROPPED_ON_LOADING = "pretrained_file", "initializer"  # by AllenNLP, from the model's objects
# Where our tokenizers came from. They read the archive's copy instead.
_CARRIED = {
    ("qa_pretrained", "model_name"): TOKENIZER_IN_ARCHIVE,
    ("qa_bpe", "codes"): CODES_IN_ARCHIVE,
}
_NEVER = "trust_remote_code", "serialization_dir"
# The arguments by which AllenNLP's own parts name a model to download.
_DOWNLOADED = re.compile(r"\w*model_name|(transformer|pretrained|bert)_model|(options|weight)_file")

Key = tuple[Any, ...]  # a path into the config


def check_config(config: Config, folder: Path, overrides: Config, *, ours: bool) -> None:
    """Another's archive may still name a Hugging Face model, on which it was built."""
    for key, value, parent in _settings(config):
        path, name = list(map(str, key)), key[-1]
        if any(path[: chosen.count(".") + 1] == chosen.split(".") for chosen in overrides):
            continue
        carried = key[1:-1] == ("tokenizer",) and _CARRIED.get((str(parent.get("type")), name))
        if carried and (folder / carried).exists():
            continue
        if key == ("model", "database") and parent.get("type") == "qa_knowledge_base":
            continue  # only ever a local file, even if it is called test.db
        dotted = ".".join(path)
        if name in _NEVER or (isinstance(value, str) and _names_code(name, value, parent)):
            raise InputError(f"refused: {dotted} is {value!r}, which is no registered part")
        if isinstance(value, str) and (is_url(value) or (ours and _downloads(name, value, parent))):
            raise InputError(f"refused: {dotted} would fetch {value!r}")


def check_readers(config: Config) -> None:
    """Of one of our models. AllenNLP's readers and tokenizers download spaCy's models."""
    for name in filter(config.get, READERS):
        reader = section(config[name])
        _require_kind(name, reader, DatasetReader, QaReader)
        if reader.get("tokenizer"):
            _require_kind(
                f"{name}.tokenizer", section(reader["tokenizer"]), Tokenizer, OffsetTokenizer
            )


def is_our_model(config: Config) -> bool:
    kinds = _classes_named(str(section(config["model"]).get("type")))
    return any(issubclass(kind, QaModel) for kind in kinds)


def names_unregistered_type(config: Config) -> bool:
    """Then a plugin that is not yet imported may bring it."""
    types = (value for key, value, _ in _settings(config) if key[-1] == "type")
    return not all(_classes_named(str(name)) for name in types)


def _settings(config: Config) -> Iterator[tuple[Key, Any, Config]]:
    """Each plain value that will be used, with its path and the object that holds it."""

    def walk(key: Key, value: Any, parent: Config) -> Iterator[tuple[Key, Any, Config]]:
        in_a_list = any(isinstance(part, int) for part in key)
        if key[0] == "model" and key[-1] in _DROPPED_ON_LOADING and not in_a_list:
            return
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from walk((*key, name), inner, value)
        elif isinstance(value, list):
            for index, inner in enumerate(value):
                yield from walk((*key, index), inner, parent)
        else:
            yield key, value, parent

    for name in _BUILT:
        yield from walk((name,), config.get(name), {})
    # Its other keys say how it was made, and loading reads the archive's own files.
    yield ("vocabulary", "type"), section(config.get("vocabulary")).get("type") or "from_files", {}


def _names_code(name: Any, value: str, parent: Config) -> bool:
    """AllenNLP imports and calls any dotted name that stands where a type or an object may."""
    if "." not in value or _classes_named(value):
        return False
    module, _, attribute = value.rpartition(".")
    if name == "type" or module in sys.modules:
        return name == "type" or hasattr(sys.modules[module], attribute)
    package = module.partition(".")[0]  # under a user's own part, "test.txt" is a file
    return not _is_the_users(parent) and bool(
        package in sys.modules or (package and find_spec(package))
    )


def _downloads(name: Any, value: str, parent: Config) -> bool:
    """A user's own parts are left to do as they like."""
    if _is_the_users(parent):
        return False
    if name == "pretrained_file" or _DOWNLOADED.fullmatch(str(name)):
        return True
    stock = [kind for kind in _classes_named(value) if kind.__module__.startswith("allennlp")]
    arguments = (argument for kind in stock for argument in signature(kind).parameters)
    return any(map(_DOWNLOADED.fullmatch, arguments))  # they have defaults


def _classes_named(name: str) -> list[type]:
    """Registered under this name; or, for a dotted one, a part that the user has imported."""
    registered = [kinds[name][0] for kinds in Registrable._registry.values() if name in kinds]
    module, _, attribute = name.rpartition(".")
    imported = vars(sys.modules[module]).get(attribute) if module in sys.modules else None
    is_part = isinstance(imported, type) and issubclass(imported, FromParams)
    if is_part and not imported.__module__.startswith(("allennlp.commands", "allennlp.training")):
        return [*registered, imported]  # type: ignore[list-item]
    return registered


def _is_the_users(part: Config) -> bool:
    kinds = _classes_named(str(part.get("type")))
    return any(not kind.__module__.startswith(("allennlp", "qa_plugin")) for kind in kinds)


def _require_kind(key: str, config: Config, base: type, wanted: type) -> None:
    name = str(config.get("type"))
    kinds = [kind for kind in _classes_named(name) if issubclass(kind, base)]
    if not (kinds and all(issubclass(kind, wanted) for kind in kinds)):
        raise InputError(
            f"refused: {key} is {name!r}, which is not ours; "
            "if it is your own, name its module in .allennlp_plugins"
        )
