import argparse
from pathlib import Path

from qa_plugin.commands.options import add_output
from qa_plugin.core.errors import InputError
from qa_plugin.core.outputs import check_output
from qa_plugin.documents.index import Index, is_stored_index
from qa_plugin.documents.passages import passages_in

EXAMPLE = "qa index notes/ --output notes.index"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a file or a folder: text, Markdown, JSON Lines or SQuAD")
    add_output(parser, "the new index, a folder")


def run(args: argparse.Namespace) -> None:
    target = Path(args.output).resolve()
    if target.exists() and not is_stored_index(target):
        raise InputError(f"{args.output}: it exists already, and --force replaces only an index")
    check_output(args.output, [args.source], force=args.force, folder=True)
    index = Index(passages_in(args.source))
    index.save(args.output)
    print(f"Indexed {len(index.passages):,} passages in {args.output}")
