import argparse
from typing import Any

from qa_plugin.archives.exporting import export
from qa_plugin.archives.hugging_face import from_hugging_face
from qa_plugin.archives.stock import from_stock_archive
from qa_plugin.archives.writing import write_model
from qa_plugin.commands.options import add_no_answer, add_output
from qa_plugin.core.errors import located
from qa_plugin.core.outputs import check_output
from qa_plugin.runtime.archives import files_of_model, is_archive, new_archive, opened

EXAMPLE = "qa import deepset/tinyroberta-squad2 --int8 --output reader.tar.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a Hugging Face name or folder, or a model.tar.gz")
    add_output(parser, "the new archive")
    parser.add_argument("--export", action="store_true", help="write it as `export` would")
    parser.add_argument("--int8", action="store_true", help="the same, as `export --int8` would")
    add_no_answer(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, files_of_model(args.source), force=args.force)
    model: Any
    with new_archive(args.output) as folder:
        if is_archive(args.source):
            with opened(args.source) as stock, located(args.source):
                config, model, reader = from_stock_archive(stock)
        else:
            with located(args.source):
                config, model, reader = from_hugging_face(args.source, folder, args.no_answer, {})
        if args.export or args.int8:
            with located(args.source):
                export(model, reader, config, folder, int8=args.int8)
        else:
            write_model(folder, config, model.state_dict(), model.vocab)
    habit = "can abstain" if model.learns_no_answer else "always answers"
    print(f"Wrote {args.output}, which {habit}")
