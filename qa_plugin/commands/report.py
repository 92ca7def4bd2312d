import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path

from qa_plugin.analysis.report import report_page
from qa_plugin.commands.options import add_model_options, add_output, load_answerer, progress_bar
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.outputs import check_output, write_lines
from qa_plugin.core.types import Example
from qa_plugin.formats.entries import examples_of, require_gold
from qa_plugin.formats.records import expect
from qa_plugin.runtime.api import Answerer

EXAMPLE = "qa report pretrained/bidaf-squad.tar.gz fixtures/squad/dev.json --output report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", help="one or two archives or Hugging Face models")
    parser.add_argument("data", help="labelled questions, in the first model's format")
    add_output(parser, "the page", default="report.html")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    if len(args.models) > 2:
        raise InputError("a report compares at most two models")
    if Path(args.output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{args.output}: the report's name must end in .html")
    check_output(args.output, [args.data], force=args.force)
    answerers = [load_answerer(name, args) for name in args.models]
    examples = _questions(answerers[0], args.data)
    limited = len(examples) == answerers[0].max_instances
    with located(args.data), progress_bar(len(answerers) * len(examples)) as bar:
        pipelines = [replace(each.pipeline, progress=bar.update) for each in answerers]
        page = report_page(args.models, pipelines, args.data, examples, limited=limited)
    write_lines(args.output, [page])
    reason = ", the limit that max_instances sets" if limited else ""
    print(f"Wrote {args.output}. Questions: {len(examples):,}{reason}")


def _questions(answerer: Answerer, path: str) -> list[Example]:
    """Those that `evaluate` would read."""
    limit = answerer.max_instances
    if limit is not None and expect(limit, int, "max_instances") < 1:
        raise InputError("max_instances must be at least 1")
    examples = list(islice(examples_of(answerer.data_format(path)), limit))
    require_gold(path, examples)
    return examples
