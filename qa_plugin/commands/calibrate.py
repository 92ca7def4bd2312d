import argparse

from qa_plugin.commands.options import add_output, add_overrides, load_options
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.outputs import check_output
from qa_plugin.formats.entries import labelled_examples
from qa_plugin.reading.calibration import fit, scored
from qa_plugin.reading.engine import SpanEngine
from qa_plugin.runtime.archives import (
    files_of_model,
    new_archive,
    unpack,
    update_model_config,
)
from qa_plugin.runtime.loading import load_unpacked

EXAMPLE = "qa calibrate runs/first/model.tar.gz fixtures/squad/dev.json --output calibrated.tar.gz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive")
    parser.add_argument("data", help="questions that the model was not trained on")
    add_output(parser, "the calibrated archive")
    add_overrides(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, [*files_of_model(args.archive), args.data], force=args.force)
    with new_archive(args.output) as folder:
        unpack(args.archive, folder)
        with located(args.archive):
            engine, data_format, *_ = load_unpacked(folder, load_options(args))
            if not isinstance(engine, SpanEngine):
                raise InputError("this takes only one extractive model of ours")
        examples = labelled_examples(data_format, args.data)
        with located(args.data):
            found = fit(engine.decoder, scored(engine, examples))
        update_model_config(folder, found.settings())
    print(f"Temperature {found.temperature:.2f}; abstains below {found.abstain_below:.3f}")
    print(f"Score = {found.curve.ceiling:.2f} * probability ** {found.curve.power:.2f}")
    print(f"Calibration error on this data: {found.error_before:.3f} -> {found.error_after:.3f}")
