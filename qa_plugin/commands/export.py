import argparse
from statistics import mean

from qa_plugin.analysis.grading import grade
from qa_plugin.archives.exporting import export
from qa_plugin.archives.loading import model_and_reader
from qa_plugin.commands.options import add_output, add_overrides, load_answerer, load_options
from qa_plugin.core.errors import located
from qa_plugin.core.outputs import check_output
from qa_plugin.formats.entries import labelled_examples
from qa_plugin.runtime.archives import files_of_model, new_archive, read_config, unpack

EXAMPLE = "qa export pretrained/bidaf-squad.tar.gz --output light.tar.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive")
    add_output(parser, "the new archive")
    parser.add_argument("--int8", action="store_true", help="faster, at a small loss of F1")
    parser.add_argument("--data", help="labelled questions, for the F1 before and after")
    add_overrides(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, [*files_of_model(args.archive), args.data], force=args.force)
    with new_archive(args.output) as folder:
        unpack(args.archive, folder)
        with located(args.archive):
            model, reader = model_and_reader(folder, load_options(args))
        examples = labelled_examples(reader.entries, args.data) if args.data else []
        with located(args.archive):
            export(model, reader, read_config(folder), folder, int8=args.int8)
    print(f"Wrote {args.output}")
    if examples:
        pipelines = (load_answerer(name, args).pipeline for name in (args.archive, args.output))
        with located(args.data):
            before, after = (mean(graded.f1 for graded in grade(p, examples)) for p in pipelines)
        print(f"F1 on {len(examples):,} questions: {100 * before:.2f} -> {100 * after:.2f}")
