"""`ensemble`: several trained archives as one."""

import argparse
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from allennlp.commands import Subcommand
from allennlp.common.file_utils import cached_path
from allennlp.common.meta import META_NAME, Meta
from allennlp.data import Vocabulary
from allennlp.models import Model, archival

from qa_plugin.core.errors import InputError
from qa_plugin.data.files import readable
from qa_plugin.models.base import QaModel
from qa_plugin.models.ensemble import MEMBERS_FOLDER


@Subcommand.register("ensemble")
class EnsembleCommand(Subcommand):
    def add_subparser(self, parser: Any) -> argparse.ArgumentParser:
        summary = "Combine trained archives into one whose members vote."
        command = parser.add_parser(self.name, description=summary, help=summary)
        command.add_argument("archives", nargs="+", help="model.tar.gz files, by path or URL")
        command.add_argument("--output", required=True, help="the new archive")
        command.set_defaults(func=lambda args: combine(args.archives, args.output))
        return command


def combine(archives: Sequence[str], output: str) -> None:
    if Path(output).exists():
        raise InputError(f"{output}: it exists already")
    with TemporaryDirectory() as name:
        folder = Path(name)
        configs = [
            _unpack(archive, folder / MEMBERS_FOLDER / str(number))
            for number, archive in enumerate(archives)
        ]
        config = {
            # The first member's format. These tokens only sort questions by length.
            "dataset_reader": {"type": configs[0]["dataset_reader"]["type"], "token_indexers": {}},
            "model": {"type": "qa_ensemble", "size": len(archives), "precision": "auto"},
            "data_loader": {"type": "qa_batches", "batch_size": 64},
            "evaluation": {"type": "qa_answers"},
        }
        (folder / archival.CONFIG_NAME).write_text(json.dumps(config, indent=2))
        torch.save({}, folder / "best.th")
        Vocabulary.empty().save_to_files(str(folder / "vocabulary"))
        Meta.new().to_file(folder / META_NAME)
        shutil.move(archival.archive_model(folder, include_in_archive=[MEMBERS_FOLDER]), output)


def _unpack(archive: str, target: Path) -> dict[str, Any]:
    with readable(archive), archival.extracted_archive(cached_path(archive)) as unpacked:
        shutil.copytree(unpacked, target)
        config = json.loads((target / archival.CONFIG_NAME).read_text())
    kind = config["model"]["type"]
    if not issubclass(Model.resolve_class_name(kind)[0], QaModel):
        raise InputError(f"{archive}: its model, {kind}, is not one of qa_plugin's")
    return config
