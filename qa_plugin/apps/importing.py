import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from allennlp.commands import Subcommand

from qa_plugin.apps.command import Command
from qa_plugin.apps.loading import add_no_answer
from qa_plugin.core.errors import located
from qa_plugin.inference.archives import is_archive, new_archive, unpack, write_model
from qa_plugin.inference.importing import from_hugging_face, from_stock_archive


@Subcommand.register("import")
class Import(Command):
    """Make an archive from a Hugging Face QA checkpoint or an allennlp-models BiDAF archive."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("source", help="a Hugging Face name or folder, or a model.tar.gz")
        parser.add_argument("--output", required=True, help="the new archive")
        add_no_answer(parser)

    def run(self, args: argparse.Namespace) -> None:
        with new_archive(args.output) as folder, TemporaryDirectory() as unpacked:
            if is_archive(args.source):
                stock_config = unpack(args.source, Path(unpacked))
                with located(args.source):
                    config, model = from_stock_archive(stock_config, Path(unpacked))
            else:
                config, model, _ = from_hugging_face(args.source, folder, args.no_answer, {})
            write_model(folder, config, model.state_dict(), model.vocab)
