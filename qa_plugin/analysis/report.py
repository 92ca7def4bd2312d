"""One HTML page on what a model gets right and wrong, or on where two differ."""

import json
import zlib
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from more_itertools import chunked

from qa_plugin.analysis.grading import Graded, Kind, grade
from qa_plugin.analysis.summary import Summary
from qa_plugin.core.rendering import render
from qa_plugin.core.types import Example
from qa_plugin.runtime.pipeline import Pipeline

BLOCK_QUESTIONS = 50  # explanations are compressed in blocks, which the page opens on demand


def report_page(
    names: Sequence[str],
    pipelines: Sequence[Pipeline],
    data_name: str,
    examples: list[Example],
    *,
    limited: bool = False,
) -> str:
    """For one or two models, each under its name. If `limited`, the data may hold more."""
    graded, blocks = zip(*(_run(pipeline, examples) for pipeline in pipelines), strict=True)
    return render(
        "report.html",
        names=list(map(_short_name, names)),
        data_name=Path(data_name).name,
        limited=limited,
        summaries=list(map(Summary, graded)),
        kinds=list(Kind),
        agreement=Counter(tuple(g.em for g in each) for each in zip(*graded, strict=True)),
        questions=_browser_data(graded),
        blocks=blocks,
    )


def _short_name(model: str) -> str:
    """A report gets passed around, and need not say where its author keeps things."""
    path = Path(model)
    return "/".join(path.parts[-2:]) if path.name == "model.tar.gz" else path.name


def _run(pipeline: Pipeline, examples: list[Example]) -> tuple[list[Graded], list[str]]:
    graded, blocks = [], []
    for block in chunked(grade(pipeline, examples, explain=True), BLOCK_QUESTIONS):
        explanations = [{**each.result.pop("explanation"), "passage": None} for each in block]
        text = json.dumps(explanations, separators=(",", ":"))
        blocks.append(b64encode(zlib.compress(text.encode(), 4)).decode())
        graded += block
    return graded, blocks


def _browser_data(graded: Sequence[list[Graded]]) -> dict[str, Any]:
    numbers: dict[str, int] = {}  # each passage is written once
    questions = [
        {
            "id": str(number if first.example.id is None else first.example.id),
            "question": first.example.question,
            "passages": [numbers.setdefault(p.text, len(numbers)) for p in first.example.passages],
            "gold": list(dict.fromkeys(first.example.gold_texts())),
            "gold_spans": [[gold.passage_index, gold.start, gold.end] for gold in first.found],
            "answers": list(map(_answer_data, (first, *others))),
        }
        for number, (first, *others) in enumerate(zip(*graded, strict=True), 1)
    ]
    return {"passages": list(numbers), "questions": questions, "block": BLOCK_QUESTIONS}


def _answer_data(graded: Graded) -> dict[str, Any]:
    result = graded.result
    return {
        "text": result["answer"],
        "span": [result["passage_index"], result["start"], result["end"]],
        "score": round(result["score"], 2),
        "kind": graded.kind.value,
    }
