import argparse
from contextlib import suppress
from pathlib import Path
from typing import Optional

from qa_plugin.commands.options import add_output, indexing_bar
from qa_plugin.core.errors import InputError
from qa_plugin.core.outputs import check_output
from qa_plugin.documents.building import build_index
from qa_plugin.documents.folders import is_stored_index
from qa_plugin.documents.index import Index
from qa_plugin.documents.sources import absolute

EXAMPLE = "qa index notes/ --output notes.index"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", help="folders or files of documents")
    add_output(parser, "the index, a folder. One of the same sources is brought up to date")


def run(args: argparse.Namespace) -> None:
    earlier = _earlier_index(args)
    with indexing_bar() as progress:
        index, read = build_index(args.sources, earlier, progress, most_listed=None)
    index.save(args.output)
    files = sum(not file.fault for file in index.files)
    print(
        f"Indexed {len(index.passages):,} passages of {files:,} files in {args.output}"
        f" ({read:,} read, {files - read:,} unchanged)"
    )


def _earlier_index(args: argparse.Namespace) -> Optional[Index]:
    """Only an index is ever replaced, and without `--force` only by one of the same sources."""
    target = Path(args.output).resolve()
    if target.exists() and not is_stored_index(target):
        raise InputError(f"{args.output}: it exists already, and --force replaces only an index")
    earlier = None
    if target.exists():
        with suppress(InputError):  # a damaged one is made anew
            earlier = Index.read(args.output)
    same = earlier is not None and set(earlier.paths) == set(absolute(args.sources))
    # An index may lie in the folder that it indexes, since that walk passes it by.
    inputs = [path for path in args.sources if Path(path).resolve() not in target.parents]
    check_output(args.output, inputs, force=args.force or same, folder=True)
    return earlier
