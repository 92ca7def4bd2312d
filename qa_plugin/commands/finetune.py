import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy

from qa_plugin.archives.trainable import Trainable
from qa_plugin.commands.options import MODEL_HELP, add_output, load_options, positive
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.outputs import check_output
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.types import Example
from qa_plugin.formats.entries import labelled_examples
from qa_plugin.models.pretrained import PretrainedTransformer
from qa_plugin.reading.calibration import CALIBRATED_KEYS, fit, scored
from qa_plugin.reading.decoder import SpanDecoder
from qa_plugin.reading.engine import SpanEngine
from qa_plugin.runtime.archives import (
    Config,
    files_of_model,
    is_archive,
    new_archive,
    unpack,
    update_model_config,
)
from qa_plugin.runtime.loading import load_unpacked
from qa_plugin.runtime.options import LoadOptions
from qa_plugin.training.finetuning import longest_answer, misplaced, split, train_further

EXAMPLE = "qa finetune pretrained/reader.tar.gz labels.csv --output mine.tar.gz"
LEAST_FOR_CALIBRATION = 30  # held-out questions. Fewer would spoil the calibration that there is


class Scores(NamedTuple):
    em: float
    f1: float

    def __str__(self) -> str:
        return f"{100 * self.em:.1f} EM, {100 * self.f1:.1f} F1"


class Outcome(NamedTuple):
    """How an archive does on the held-out questions, before and after its calibration to them."""

    as_it_is: Scores
    calibrated: Scores
    settings: Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("data", help="CSV or TSV with question, context and answer; or SQuAD")
    add_output(parser, "the new archive")
    parser.add_argument("--validation", help="to judge by; otherwise 15%% of the data is held out")
    parser.add_argument("--epochs", type=positive, default=2, help="passes over the data")
    parser.add_argument("--learning-rate", type=float, help="by default, one to suit the model")
    parser.set_defaults(overrides="")


def run(args: argparse.Namespace) -> None:
    inputs = [*files_of_model(args.model), args.data, args.validation]
    check_output(args.output, inputs, force=args.force)
    if args.learning_rate is not None and not args.learning_rate > 0:
        raise InputError("--learning-rate must be above 0")
    options = load_options(args)
    with new_archive(args.output) as folder, TemporaryDirectory() as original:
        opened = Trainable.open(args.model, folder, options)
        training = labelled_examples(opened.reader.entries, args.data)
        if args.validation:
            held_out = labelled_examples(opened.reader.entries, args.validation)
        else:
            with located(args.data):
                training, held_out = split(training)
        if is_archive(args.model):
            unpack(args.model, Path(original))
        else:
            opened.store()
            shutil.copytree(folder, original, dirs_exist_ok=True)

        with located(args.validation or args.data):
            before = _judge(Path(original), held_out, options)
        print(f"Training on {len(training):,} questions, with {len(held_out):,} held out")
        also = f" ({before.calibrated} once calibrated)" * (before.calibrated != before.as_it_is)
        print(f"Before: {before.as_it_is}{also}", flush=True)
        _train(opened, training, args)
        update_model_config(folder, before.settings)
        after = _judge(folder, held_out, options)
        print(f"After:  {after.calibrated}")

        better = after if after.calibrated.f1 >= before.calibrated.f1 else before
        if better is before:
            shutil.rmtree(folder)
            shutil.copytree(original, folder)
        update_model_config(folder, better.settings)
    kept = "new" if better is after else "old"
    fitted = "calibrated anew" if len(held_out) >= LEAST_FOR_CALIBRATION else "calibrated as before"
    print(f"Wrote {args.output}, with the {kept} weights, {fitted}")


def _train(opened: Trainable, examples: list[Example], args: argparse.Namespace) -> None:
    model, decoder = opened.model, opened.model.span_decoder
    longest = max(decoder.max_answer_tokens, longest_answer(opened.reader, examples))
    # Only a pretrained encoder has null logits without having been built for them.
    can_learn = isinstance(model, PretrainedTransformer) and not all(e.gold for e in examples)
    abstains = decoder.no_answer or can_learn
    model.span_decoder = replace(decoder, max_answer_tokens=longest, no_answer=abstains)
    opened.config["model"].update(max_answer_tokens=longest, no_answer=abstains)
    if abstains:
        examples = examples + misplaced(examples)
    settings = {"source": args.data, "epochs": args.epochs, "learning_rate": args.learning_rate}
    train_further(model, opened.reader, examples, **settings)
    opened.store()


def _judge(folder: Path, examples: list[Example], options: LoadOptions) -> Outcome:
    engine = load_unpacked(folder, options).engine
    assert isinstance(engine, SpanEngine)
    pairs = list(scored(engine, examples))
    settings = {key: getattr(engine.decoder, key) for key in CALIBRATED_KEYS}
    if len(examples) >= LEAST_FOR_CALIBRATION:
        # A threshold must have something to refuse, or it is fitted to never abstain.
        others = scored(engine, misplaced(examples) if engine.decoder.no_answer else [])
        settings = fit(engine.decoder, [*pairs, *others]).settings()

    def scores(decoder: SpanDecoder) -> Scores:
        best = (decoder.predict(logits, own, top_k=1).answers[0].text for own, logits in pairs)
        gold = (example.gold_texts() for example in examples)
        return Scores(*numpy.mean(list(map(exact_match_and_f1, best, gold)), 0))

    calibrated = replace(engine.decoder, **settings)
    return Outcome(scores(engine.decoder), scores(calibrated), settings)
