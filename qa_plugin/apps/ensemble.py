"""`ensemble`: several trained archives as one."""

import argparse

from allennlp.commands import Subcommand
from allennlp.data import Vocabulary
from allennlp.models import Model

from qa_plugin.apps.command import Command
from qa_plugin.core.errors import InputError
from qa_plugin.inference.archives import new_archive, unpack, write_model
from qa_plugin.models.base import QaModel
from qa_plugin.models.ensemble import MEMBERS_FOLDER


@Subcommand.register("ensemble")
class Combine(Command):
    """Combine trained archives into one whose members vote."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("archives", nargs="+", help="model.tar.gz files, by path or URL")
        parser.add_argument("--output", required=True, help="the new archive")

    def run(self, args: argparse.Namespace) -> None:
        with new_archive(args.output) as folder:
            readers = []
            for number, archive in enumerate(args.archives):
                member = unpack(archive, folder / MEMBERS_FOLDER / str(number))
                kind = member["model"]["type"]
                if not issubclass(Model.resolve_class_name(kind)[0], QaModel):
                    raise InputError(f"{archive}: {kind} is not one of our models; see `import`")
                readers.append(member["dataset_reader"]["type"])
            config = {
                # The first member's format. These tokens only sort questions by length.
                "dataset_reader": {"type": readers[0], "token_indexers": {}},
                "model": {"type": "qa_ensemble", "size": len(readers), "precision": "auto"},
            }
            write_model(folder, config, {}, Vocabulary.empty())
