"""Labelled questions asked of an index: how often the passage is found, and the answer right."""

from collections.abc import Sequence
from statistics import fmean

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.types import Answer, Example
from qa_plugin.formats import records
from qa_plugin.formats.requests import Request
from qa_plugin.formats.squad import question_records
from qa_plugin.reading.results import Json
from qa_plugin.runtime.pipeline import Pipeline
from qa_plugin.text.terms import terms_of


def labelled_questions(path: StrPath) -> list[Example]:
    """From any file that `qa_squad` reads. Passages, and places in them, are left out."""
    examples = []
    for entry in question_records(path, with_context=False):
        outer = entry.read()
        with located(entry.location):
            for each in records.get(outer, "qas", list) if "qas" in outer else [outer]:
                record = {**records.expect(each, dict, "a question"), "detected_answers": []}
                if (gold := records.gold_of(record, ())) is None:
                    raise InputError('"answers" is missing; an unanswerable one has an empty list')
                examples.append(records.example_of(record, (), tuple(Answer(a.text) for a in gold)))
    if not examples:
        raise InputError(f"{path}: there are no questions in it")
    return examples


def measure(pipeline: Pipeline, examples: Sequence[Example]) -> Json:
    """Counts, and shares in percent. A stale index adds its `warning`."""
    shares: dict[str, list[float]] = {}
    for number, example in enumerate(examples, 1):
        with located(f"question {number if example.id is None else example.id}"):
            prepared = pipeline.prepare(Request(Example(example.question, ()), search=True))
        (result,) = pipeline.answer([prepared])
        read = [passage.text for passage in prepared.tokenized.example.passages]
        for name, share in _judged(example.gold_texts(), result["answer"], read).items():
            shares.setdefault(name, []).append(share)
    answerable = sum(bool(example.gold) for example in examples)
    return {
        "answerable": answerable,
        "unanswerable": len(examples) - answerable,
        **{name: round(100 * fmean(own), 1) for name, own in shares.items()},
        **({"warning": result["warning"]} if "warning" in result else {}),
    }


def _judged(gold: list[str], answer: str, read: list[str]) -> dict[str, float]:
    if not gold:
        return {"rightly abstained": not answer}
    exact_match, f1 = exact_match_and_f1(answer, gold)
    return {
        "recall of the first passage": _holds(read[:1], gold),
        "recall of those read": _holds(read, gold),
        "exact match": exact_match,
        "f1": f1,
        "answer holds the gold": _holds([answer], gold),
        "wrongly abstained": not answer,
    }


def _holds(texts: list[str], gold: list[str]) -> bool:
    spelled, wanted = ([f" {' '.join(own)} " for own in terms_of(each)] for each in (texts, gold))
    return any(phrase in text for phrase in wanted if phrase.strip() for text in spelled)
