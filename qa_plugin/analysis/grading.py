"""A model's answers beside the gold ones, each with its scores and its kind of error."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from qa_plugin.analysis.gold import gold_in_passages
from qa_plugin.core.errors import located
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.types import Answer, Example
from qa_plugin.formats.requests import Request
from qa_plugin.reading.results import Json
from qa_plugin.runtime.pipeline import Pipeline, Prepared, pools
from qa_plugin.text.sentences import sentences_around


class Kind(Enum):
    """How an answer stands to the gold one."""

    RIGHT = "right"
    TOO_LONG = "boundary too long"
    TOO_SHORT = "boundary too short"
    SHIFTED = "boundary shifted"
    WRONG_SPAN = "right sentence, wrong span"
    WRONG_SENTENCE = "wrong sentence"
    ABSTAINED = "wrongly abstained"
    ANSWERED = "should have abstained"
    UNPLACED = "not in the passage"


BOUNDARY_ERRORS = Kind.TOO_LONG, Kind.TOO_SHORT, Kind.SHIFTED


@dataclass
class Graded:
    """`found` are the gold answers as they stand in the passages."""

    example: Example
    found: list[Answer]
    result: Json
    em: float
    f1: float
    kind: Kind


def grade(
    pipeline: Pipeline, examples: Sequence[Example], explain: bool = False
) -> Iterator[Graded]:
    """Answers each example, and judges the answer."""

    def prepare(example: Example) -> Prepared:
        with located(f"question {example.id}"):
            return pipeline.prepare(Request(example, top_k=1, explain=explain))

    for pool in pools(map(prepare, examples)):
        for (_, tokenized, *_), result in zip(pool, pipeline.answer(pool), strict=True):
            example = tokenized.example
            found = gold_in_passages(tokenized)
            em, f1 = exact_match_and_f1(result["answer"], example.gold_texts())
            kind = Kind.RIGHT if em else kind_of_error(example, found, result)
            yield Graded(example, found, result, em, f1, kind)


def kind_of_error(example: Example, found: Sequence[Answer], result: Json) -> Kind:
    """Judged against the gold answer that the prediction overlaps most."""
    if not example.gold:
        return Kind.ANSWERED
    if not result["answer"]:
        return Kind.ABSTAINED
    start, end, index = result["start"], result["end"], result["passage_index"]
    if start is None or not found:
        return Kind.UNPLACED
    spans = [(gold.start or 0, gold.end or 0) for gold in found if gold.passage_index == index]
    if not spans:
        return Kind.WRONG_SENTENCE
    first, last = max(spans, key=lambda span: min(span[1], end) - max(span[0], start))
    if start <= first and last <= end:
        return Kind.TOO_LONG
    if first <= start and end <= last:
        return Kind.TOO_SHORT
    if start < last and first < end:
        return Kind.SHIFTED
    opening, close = sentences_around(example.passages[index].text, start, end)
    near = any(first < close and opening < last for first, last in spans)
    return Kind.WRONG_SPAN if near else Kind.WRONG_SENTENCE
