import argparse
import gc
import sys
from dataclasses import replace

from qa_plugin.commands import options
from qa_plugin.core.errors import InputError
from qa_plugin.core.role import keep_kernels
from qa_plugin.formats.records import expect, parse_json
from qa_plugin.formats.requests import STANDARD_INPUT
from qa_plugin.reading.results import answer_line, json_line
from qa_plugin.runtime.predicting import (
    check_engines_files,
    check_results_file,
    results_for,
    write_results,
)

EXAMPLE = """\
qa predict pretrained/bidaf-squad.tar.gz fixtures/questions.jsonl --output-file answers.jsonl
echo '{"question": "Who rang?", "passage": "Bo rang."}' | qa predict reader.tar.gz -"""

LINE_FORMATS = {"qa_answers": json_line, "qa_lines": answer_line}
_ALLENNLPS_OPTIONS = "--weights-file", "--dataset-reader-choice", "--file-friendly-logging"
SORTED_KERNELS = 64  # in questions sorted by length, a shape seldom returns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=options.MODEL_HELP)
    parser.add_argument("input", help="JSON Lines, CSV or the tab format; - is standard input")
    parser.add_argument("--output-file", help="in place of standard output; it is replaced")
    parser.add_argument(
        "--use-dataset-reader", action="store_true", help="for SQuAD or cloze files"
    )
    parser.add_argument(
        "--predictor", default="qa_answers", help="qa_lines writes only the answers"
    )
    parser.add_argument("--predictor-args", default="{}", help="JSON: top_k, index, retrieve")
    parser.add_argument("--index", help="a file, folder or index for questions with no passage")
    parser.add_argument("--batch-size", type=options.positive, help="64 questions, or 1 from -")
    parser.add_argument("--silent", action="store_true", help=argparse.SUPPRESS)  # AllenNLP's
    options.add_retrieve(parser)
    options.add_model_options(parser)
    parser.set_defaults(any_task=True)


def needs_allennlp(args: argparse.Namespace, unknown: list[str]) -> bool:
    """For a predictor of the user's own, and for the options that only torch models have."""
    named = {word.partition("=")[0] for word in unknown}
    return args.predictor not in LINE_FORMATS or not named.isdisjoint(_ALLENNLPS_OPTIONS)


def show_line(line: str) -> None:
    print(line, end="", flush=True)


def run(args: argparse.Namespace) -> None:
    settings = expect(parse_json(args.predictor_args), dict, "--predictor-args")
    if unknown := settings.keys() - {"top_k", "index", "retrieve", "batch_size"}:
        raise InputError(f"--predictor-args has no setting {min(unknown)!r}")
    index = settings.pop("index", args.index)
    if args.batch_size:
        settings["batch_size"] = args.batch_size
    check_results_file(args.output_file, args.model, args.input, index)

    if args.input != STANDARD_INPUT:
        keep_kernels(SORTED_KERNELS)
    lone = args.input == STANDARD_INPUT or args.batch_size == 1
    answerer = options.load_answerer(args.model, args, index, lone_questions=lone)
    check_engines_files(args.output_file, answerer.pipeline)
    gc.freeze()  # or each full collection walks all that was imported
    data_format = answerer.data_format if args.use_dataset_reader else None
    show = None if args.output_file else show_line
    apart_from_results = args.output_file or not sys.stdout.isatty()
    with options.progress_bar(wanted=apart_from_results and args.input != STANDARD_INPUT) as bar:
        pipeline = replace(answerer.pipeline, progress=bar.update, **settings)
        results = results_for(pipeline, args.input, data_format, args.batch_size)
        write_results(results, LINE_FORMATS[args.predictor], args.output_file, show)
