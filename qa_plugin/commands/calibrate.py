import argparse
from collections.abc import Iterator

from more_itertools import constrained_batches

from qa_plugin.commands.options import add_output, add_overrides, load_options
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.outputs import check_output
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.formats.entries import labelled_examples
from qa_plugin.reading.calibration import fit
from qa_plugin.reading.engine import SpanEngine
from qa_plugin.reading.scorer import QuestionLogits
from qa_plugin.reading.sizes import MAX_PADDED_TOKENS
from qa_plugin.runtime.archives import (
    files_of_model,
    new_archive,
    read_config,
    unpack,
    write_config,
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
            engine, data_format, _ = load_unpacked(folder, load_options(args))
            if not isinstance(engine, SpanEngine):
                raise InputError("this takes only one extractive model of ours")
        examples = labelled_examples(data_format, args.data)
        with located(args.data):
            found = fit(engine.decoder, _scored(engine, examples))
        config = read_config(folder)
        config["model"].update(temperature=found.temperature, abstain_below=found.abstain_below)
        config["model"].update(found.curve._asdict())
        write_config(folder, config)
    print(f"Temperature {found.temperature:.2f}; abstains below {found.abstain_below:.3f}")
    print(f"Score = {found.curve.ceiling:.2f} * probability ** {found.curve.power:.2f}")
    print(f"Calibration error on this data: {found.error_before:.3f} -> {found.error_after:.3f}")


def _scored(
    engine: SpanEngine, examples: list[Example]
) -> Iterator[tuple[TokenizedExample, QuestionLogits]]:
    def tokenize(example: Example) -> TokenizedExample:
        with located(f"question {example.id}"):
            return engine.tokenize(example)

    for batch in constrained_batches(map(tokenize, examples), MAX_PADDED_TOKENS, strict=False):
        yield from zip(batch, engine.logits(batch), strict=True)
