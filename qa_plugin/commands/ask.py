import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from tarfile import is_tarfile

from qa_plugin.analysis.retrieval import labelled_questions, measure
from qa_plugin.commands import options
from qa_plugin.core.bundle import DEFAULT_ARCHIVE
from qa_plugin.core.errors import InputError
from qa_plugin.core.files import DECODING, is_url
from qa_plugin.documents.sources import printable
from qa_plugin.formats.requests import request_entry
from qa_plugin.reading.results import Json, json_line
from qa_plugin.runtime.archives import CONFIG_IN_ARCHIVE
from qa_plugin.runtime.pipeline import TOP_K, Pipeline
from qa_plugin.runtime.stream import answer_all

EXAMPLE = """\
qa ask notes/ "When did the bridge open?"
qa ask notes/ --json < questions.txt
qa ask notes.index --evaluate labelled.jsonl"""

CLOSEST_SHOWN = 3  # after an abstention
_LABEL_WIDTH = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] SOURCE [QUESTION]"
    parser.add_argument(
        "words",
        nargs="+",
        metavar="SOURCE [QUESTION]",
        help="a folder, a file or an index. Without a question, each line of input is one",
    )
    parser.add_argument("--model", help=f"{options.MODEL_HELP}; it may also stand before SOURCE")
    parser.add_argument("--top-k", type=options.positive, help="answers to show: 1, or 5 as JSON")
    parser.add_argument("--json", action="store_true", help="write each result as a line of JSON")
    parser.add_argument("--evaluate", metavar="FILE", help="score these labelled questions")
    options.add_retrieve(parser)
    options.add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    model, source, question = _named(args)
    labelled = labelled_questions(args.evaluate) if args.evaluate else None
    pipeline = options.load_answerer(model, args, source).pipeline
    if labelled:
        with options.progress_bar(len(labelled)) as bar:
            figures = measure(replace(pipeline, progress=bar.update), labelled)
        if warning := figures.pop("warning", None):
            _warn(warning)
        lines = (f"{name + ':':30}{value}\n" for name, value in figures.items())
        print(json_line(figures) if args.json else "".join(lines), end="")
    elif question is not None:
        if "error" in (result := _answer(pipeline, question, args)):
            raise InputError(result["error"])
        _show(result, args)
    else:
        _converse(pipeline, args)


def _named(args: argparse.Namespace) -> tuple[str, str, str | None]:
    """The model, the source and the question."""
    words, model = list(args.words), args.model or str(DEFAULT_ARCHIVE)
    is_source = words[1:] and (is_url(words[1]) or os.path.exists(words[1]))
    if is_source and not args.model and _is_model(words[0]):
        model = words.pop(0)
    if len(words) > 2:
        raise InputError(
            "name one folder, file or index that exists, and put the question in quotes"
        )
    if args.evaluate and words[1:]:
        raise InputError("--evaluate takes its questions from the file")
    return model, words[0], words[1] if words[1:] else None


def _is_model(name: str) -> bool:
    """And not a document, as when a shell has expanded *.pdf."""
    if os.path.isdir(name):
        return os.path.exists(os.path.join(name, CONFIG_IN_ARCHIVE))
    return name.endswith((".tar.gz", ".tgz")) or not os.path.exists(name) or is_tarfile(name)


def _converse(pipeline: Pipeline, args: argparse.Namespace) -> None:
    answered, fault = False, "" if sys.stdin.isatty() else "there is no question on standard input"
    for question in _questions():
        if not (args.json or sys.stdin.isatty()):
            _print("Question", question)
        result = _answer(pipeline, question, args)
        _show(result, args)
        print(end="" if args.json else "\n", flush=True)
        answered, fault = answered or "error" not in result, "no question could be answered"
    if fault and not answered:
        raise InputError(fault)


def _questions() -> Iterator[str]:
    sys.stdin.reconfigure(**DECODING)  # type: ignore[union-attr]
    while True:
        if sys.stdin.isatty():
            print("Question (Ctrl-D ends): ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()


def _answer(pipeline: Pipeline, question: str, args: argparse.Namespace) -> Json:
    top_k = (args.top_k or TOP_K) if args.json else max(args.top_k or 0, TOP_K)
    return answer_all(pipeline, [request_entry({"question": question, "top_k": top_k})])[0]


def _show(result: Json, args: argparse.Namespace) -> None:
    if "warning" in result:
        _warn(result["warning"])
    if args.json:
        print(json_line(result), end="")
    elif "error" in result:
        _print("Error", result["error"])
    elif result["answer"]:
        for rank, answer in enumerate(result["answers"][: args.top_k or 1]):
            print(end="\n" * bool(rank))
            _show_answer(answer)
    else:
        _print("Answer", "(none) The documents do not seem to say.")
        closest = {each.get("sentence"): each.get("source") for each in result["answers"][1:]}
        for sentence, source in list(closest.items())[: args.top_k or CLOSEST_SHOWN]:
            print()
            _print("Closest", sentence)
            _print("Source", source)


def _show_answer(answer: Json) -> None:
    _print("Answer", answer["answer"])
    _print("Score", f"{answer['score']:.2f}")
    _print("Source", answer.get("source"))
    _print("Heading", answer.get("heading"))
    if answer.get("sentence") != answer["answer"]:
        _print("Sentence", answer.get("sentence"))


def _print(label: str, text: str | None) -> None:
    if text:
        lines = map(printable, text.split("\n"))
        print(f"{label + ':':{_LABEL_WIDTH}}" + ("\n" + " " * _LABEL_WIDTH).join(lines))


def _warn(warning: str) -> None:
    print(f"warning: {printable(warning)}", file=sys.stderr)
