import argparse

from allennlp.data import Vocabulary

from qa_plugin.archives.loading import model_and_reader
from qa_plugin.archives.writing import write_model
from qa_plugin.commands.options import add_output
from qa_plugin.core.errors import located
from qa_plugin.core.outputs import check_output
from qa_plugin.runtime import archives
from qa_plugin.runtime.options import LoadOptions

EXAMPLE = "qa ensemble runs/first/model.tar.gz pretrained/bidaf-squad.tar.gz --output both.tar.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archives", nargs="+", help="model.tar.gz files, by path or URL")
    add_output(parser, "the new archive")


def run(args: argparse.Namespace) -> None:
    inputs = [path for name in args.archives for path in archives.files_of_model(name)]
    check_output(args.output, inputs, force=args.force)
    with archives.new_archive(args.output) as folder:
        members = archives.member_folders(folder, len(args.archives))
        for name, member in zip(args.archives, members, strict=True):
            archives.unpack(name, member)
            with located(name):  # one that cannot be loaded is refused now
                model_and_reader(member, LoadOptions(packages=args.include_package))
        first_format = archives.section(archives.read_config(members[0])["dataset_reader"])["type"]
        config = {
            # These tokens only sort questions by length.
            "dataset_reader": {"type": first_format, "token_indexers": {}},
            "model": {"type": "qa_ensemble", "size": len(members), "precision": "auto"},
        }
        write_model(folder, config, {}, Vocabulary.empty())
    print(f"Wrote {args.output}")
