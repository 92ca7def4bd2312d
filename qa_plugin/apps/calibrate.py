import argparse
from typing import Any

from allennlp.commands import Subcommand
from allennlp.models import load_archive

from qa_plugin.apps.command import Command
from qa_plugin.core.errors import InputError
from qa_plugin.data.batching import QuestionLoader
from qa_plugin.data.field import FIELD_NAME, field_of
from qa_plugin.inference.archives import new_archive, unpack, write_config
from qa_plugin.inference.calibration import fit
from qa_plugin.models.extractive import ExtractiveModel


@Subcommand.register("calibrate")
class Calibrate(Command):
    """Fit a temperature and an abstention threshold on labelled questions."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("archive")
        parser.add_argument("data", help="questions that the model was not trained on")
        parser.add_argument("--output", required=True, help="the calibrated archive")
        parser.add_argument("-o", "--overrides", default="", help="as for evaluate; not stored")

    def run(self, args: argparse.Namespace) -> None:
        with new_archive(args.output) as folder:
            config = unpack(args.archive, folder)
            archive = load_archive(str(folder), overrides=args.overrides)
            if not isinstance(archive.model, ExtractiveModel):
                raise InputError(f"{args.archive}: only an extractive model can be calibrated")
            loader = QuestionLoader(archive.validation_dataset_reader, args.data, batch_size=64)
            if field_of(next(loader.iter_instances())).example.example.gold is None:
                raise InputError(f"{args.data}: calibration needs gold answers")
            loader.index_with(archive.model.vocab)
            batches: Any = (batch[FIELD_NAME] for batch in loader)
            found = fit(archive.model.eval(), batches)
            config["model"].update(temperature=found.temperature, abstain_below=found.abstain_below)
            write_config(folder, config)
        print(f"Temperature {found.temperature:.2f}; abstains below {found.abstain_below:.3f}")
        print(
            f"Calibration error on this data: {found.error_before:.3f} -> {found.error_after:.3f}"
        )
