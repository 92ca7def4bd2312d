"""`index` and `ask`: retrieve, then read."""

import argparse
import logging

from allennlp.commands import Subcommand

from qa_plugin.apps.command import Command
from qa_plugin.inference.api import load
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


@Subcommand.register("ask")
class Ask(Command):
    """Answer a question from a file, a folder or an index."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("model", help="an archive, or a Hugging Face QA model")
        parser.add_argument("source", help="a file, a folder or an index")
        parser.add_argument("question")
        parser.add_argument("--retrieve", type=int, default=5, help="passages to read")

    def run(self, args: argparse.Namespace) -> None:
        logging.getLogger("allennlp").setLevel(logging.WARNING)
        result = load(args.model, index=args.source, retrieve=args.retrieve)(args.question)
        shown = {
            "Answer": result["answer"] or "(none)",
            "Score": f"{result['score']:.2f}",
            "Source": result.get("source"),
            "Sentence": result.get("sentence"),
        }
        for label, text in shown.items():
            if text:  # A document's control characters must not reach the terminal.
                plain = "".join(letter if letter.isprintable() else " " for letter in text)
                print(f"{label + ':':10}{plain}")
