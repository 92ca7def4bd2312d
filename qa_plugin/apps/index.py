import argparse

from allennlp.commands import Subcommand

from qa_plugin.apps.command import Command
from qa_plugin.inference.documents import passages_in
from qa_plugin.inference.retrieval import Index


@Subcommand.register("index")
class BuildIndex(Command):
    """Store a BM25 index of text or Markdown files, JSON Lines or SQuAD."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("source", help="a file or a folder")
        parser.add_argument("--output", required=True, help="the new index, a folder")

    def run(self, args: argparse.Namespace) -> None:
        index = Index(passages_in(args.source))
        index.save(args.output)
        print(f"Indexed {len(index.passages):,} passages in {args.output}")
