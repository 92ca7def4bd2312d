"""`report`: one HTML file on what a model gets right and wrong."""

import argparse
import json
import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand
from more_itertools import chunked

from qa_plugin.apps.command import Command
from qa_plugin.apps.loading import add_model_options, load_model
from qa_plugin.apps.rendering import render
from qa_plugin.apps.summary import Summary
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.types import Example
from qa_plugin.data.files import write_lines
from qa_plugin.inference.grading import Graded, Kind, grade
from qa_plugin.inference.predictor import AnswerPredictor

BLOCK_QUESTIONS = 50  # explanations are compressed in blocks, which the page opens on demand


@Subcommand.register("report")
class Report(Command):
    """Write an HTML report on one model's answers, or on where two differ."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("models", nargs="+", help="one or two archives or Hugging Face models")
        parser.add_argument("data", help="labelled questions, in the first model's format")
        parser.add_argument("--output", default="report.html")
        add_model_options(parser)

    def run(self, args: argparse.Namespace) -> None:
        if len(args.models) > 2:
            raise InputError("a report compares at most two models")
        if Path(args.output).suffix.lower() not in (".html", ".htm"):  # so it replaces no data
            raise InputError(f"{args.output}: the report's name must end in .html")
        predictors = [load_model(name, args).predictor for name in args.models]
        examples = predictors[0].reader.labelled_examples(args.data)
        with located(args.data):
            graded, blocks = zip(*(_run(each, examples) for each in predictors), strict=True)
        page = render(
            "report.html",
            names=list(map(_short_name, args.models)),
            data_name=Path(args.data).name,
            summaries=list(map(Summary, graded)),
            kinds=list(Kind),
            agreement=Counter(tuple(g.em for g in each) for each in zip(*graded, strict=True)),
            questions=_browser_data(graded),
            blocks=blocks,
        )
        write_lines(args.output, [page])
        print(f"Wrote {args.output}")


def _short_name(model: str) -> str:
    """A report gets passed around, and need not say where its author keeps things."""
    path = Path(model)
    return "/".join(path.parts[-2:]) if path.name == "model.tar.gz" else path.name


def _run(predictor: AnswerPredictor, examples: list[Example]) -> tuple[list[Graded], list[str]]:
    graded, blocks = [], []
    for block in chunked(grade(predictor, examples, explain=True), BLOCK_QUESTIONS):
        explanations = [{**each.result.pop("explanation"), "passage": None} for each in block]
        text = json.dumps(explanations, separators=(",", ":"))
        blocks.append(b64encode(zlib.compress(text.encode(), 4)).decode())
        graded += block
    return graded, blocks


def _browser_data(graded: Sequence[list[Graded]]) -> dict[str, Any]:
    numbers: dict[str, int] = {}  # each passage is written once
    questions = [
        {
            "id": str(first.example.id),
            "question": first.example.question,
            "passages": [numbers.setdefault(p.text, len(numbers)) for p in first.example.passages],
            "gold": list(dict.fromkeys(answer.text for answer in first.example.gold or ())),
            "places": [[gold.passage_index, gold.start, gold.end] for gold in first.places],
            "answers": list(map(_answer_data, (first, *others))),
        }
        for first, *others in zip(*graded, strict=True)
    ]
    return {"passages": list(numbers), "questions": questions, "block": BLOCK_QUESTIONS}


def _answer_data(graded: Graded) -> dict[str, Any]:
    result = graded.result
    return {
        "text": result["answer"],
        "place": [result["passage_index"], result["start"], result["end"]],
        "score": round(result["score"], 2),
        "kind": graded.kind.value,
    }
