import argparse
from statistics import mean

from allennlp.commands import Subcommand
from allennlp.models import load_archive

from qa_plugin.apps.command import Command
from qa_plugin.core.errors import InputError, located, require
from qa_plugin.data.reader import QaReader
from qa_plugin.inference.api import load
from qa_plugin.inference.archives import new_archive, unpack, write_model
from qa_plugin.inference.exporting import export
from qa_plugin.inference.grading import grade, labelled_examples
from qa_plugin.models.exported import ExportedModel
from qa_plugin.models.extractive import ExtractiveModel


@Subcommand.register("export")
class Export(Command):
    """Make an archive that runs on ONNX Runtime."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("archive")
        parser.add_argument("--output", required=True, help="the new archive")
        parser.add_argument("--int8", action="store_true", help="faster, at a small loss of F1")
        parser.add_argument("--data", help="labelled questions, for the F1 before and after")

    def run(self, args: argparse.Namespace) -> None:
        require("onnx", "onnx", "onnxruntime")
        with new_archive(args.output) as folder:
            config = unpack(args.archive, folder)
            archive = load_archive(str(folder))
            model, reader = archive.model, archive.validation_dataset_reader
            if not isinstance(model, ExtractiveModel) or isinstance(model, ExportedModel):
                raise InputError(f"{args.archive}: only one extractive torch model can be exported")
            assert isinstance(reader, QaReader)
            examples = labelled_examples(reader, args.data) if args.data else []
            with located(args.archive):
                exported = export(model, reader.token_indexers, config["model"], folder, args.int8)
            readers = {key: value for key, value in config.items() if key.endswith("_reader")}
            write_model(folder, {**readers, "model": exported}, {}, model.vocab)
        if examples:
            with located(args.data):
                before, after = (
                    mean(graded.f1 for graded in grade(load(name).predictor, examples))
                    for name in (args.archive, args.output)
                )
            print(f"F1 on {len(examples):,} questions: {100 * before:.2f} -> {100 * after:.2f}")
