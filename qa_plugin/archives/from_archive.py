"""Training that goes on from one of our archives, by AllenNLP's `from_archive`."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Optional

from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive

from qa_plugin.archives.checking import is_our_model
from qa_plugin.archives.restoring import is_export, restore, restore_config
from qa_plugin.core.errors import InputError, located
from qa_plugin.models.base import QaModel
from qa_plugin.reading.calibration import CALIBRATED_KEYS
from qa_plugin.runtime.archives import (
    Config,
    new_archive,
    opened,
    read_config,
    section,
    unpack,
    write_config,
)

FROM_ARCHIVE = "from_archive"


@Model.register(FROM_ARCHIVE, constructor="from_archive", exist_ok=True)
class FromArchive(Model):
    """
    AllenNLP's own trains with the archive's vocabulary, but saves that of the new data. Ours also
    takes `settings`, which replace those of the archive's model, and it can start from an export.
    """

    @classmethod
    def from_archive(  # type: ignore[override]
        cls,
        archive_file: str,
        vocab: Optional[Vocabulary] = None,
        settings: Optional[dict[str, Any]] = None,
    ) -> Model:
        if dotted := [key for key in settings or () if "." in key]:
            raise InputError(f"settings replace whole keys of the model, and {dotted[0]!r} is none")
        changes = {f"model.{key}": value for key, value in (settings or {}).items()}
        with _with_weights(archive_file) as path:
            model = load_archive(path, overrides=json.dumps(changes, default=Params.as_dict)).model
        if vocab:
            model.vocab.extend_from_vocab(vocab)
            model.extend_embedder_vocab()
        if vocab and isinstance(model, QaModel):
            vars(vocab).update(vars(model.vocab))
        return model


@contextmanager
def _with_weights(archive: str) -> Iterator[str]:
    """The archive itself or, for an export, a restored copy without its calibration."""
    with opened(archive) as stored, TemporaryDirectory() as copy:
        if not is_export(read_config(stored)):
            yield archive
            return
        shutil.copytree(stored, copy, dirs_exist_ok=True)
        with located(archive):
            restore(Path(copy))
        config = read_config(Path(copy))
        write_config(Path(copy), {**config, "model": uncalibrated(config["model"])})
        yield copy


def make_self_contained(archive: Path, run: Path) -> None:
    """An archive that only names the one it came from gets that one's model config and files."""
    config = read_config(run)
    if (model := section(config["model"])).get("type") != FROM_ARCHIVE:
        return
    with opened(model["archive_file"]) as earlier:
        base = read_config(earlier)
    if is_our_model(base):
        with new_archive(archive) as folder:
            unpack(model["archive_file"], folder)
            if is_export(base):
                restore_config(folder)
                base = read_config(folder)
            unpack(archive, folder)
            settings = {**uncalibrated(base["model"]), **model.get("settings", {})}
            write_config(folder, {**config, "model": settings})


def uncalibrated(model: Config) -> Config:
    return {key: value for key, value in model.items() if key not in CALIBRATED_KEYS}
