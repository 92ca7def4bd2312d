"""A model's answers beside the gold ones, each with its scores and its kind of error."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from allennlp.common.util import JsonDict
from more_itertools import constrained_batches

from qa_plugin.core.errors import located
from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.sentences import sentences_around
from qa_plugin.core.types import Answer, Example
from qa_plugin.inference.predictor import AnswerPredictor, Request
from qa_plugin.inference.stream import POOL_CHARACTERS

GRADED_AT_ONCE = 1024  # fewer than in `predict`, since explanations are large


class Kind(Enum):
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
    example: Example
    places: list[Answer]  # where the gold answers stand
    result: JsonDict
    em: float
    f1: float
    kind: Kind


def grade(
    predictor: AnswerPredictor, examples: Sequence[Example], explain: bool = False
) -> Iterator[Graded]:
    size = Example.passage_characters
    for pool in constrained_batches(examples, POOL_CHARACTERS, GRADED_AT_ONCE, size, strict=False):
        requests, places = [], []
        for example in pool:
            with located(f"question {example.id}"):
                labelled = predictor.tokenize(example)
                unlabelled = predictor.tokenize(replace(example, gold=None))
            requests.append(Request(unlabelled, 1, explain=explain))
            places.append([labelled.answer(*span, 1) for span in labelled.gold_spans])
        for example, gold, result in zip(pool, places, predictor.answer(requests), strict=True):
            em, f1 = exact_match_and_f1(result["answer"], (a.text for a in example.gold or ()))
            kind = Kind.RIGHT if em else kind_of_error(example, gold, result)
            yield Graded(example, gold, result, em, f1, kind)


def kind_of_error(example: Example, places: Sequence[Answer], result: JsonDict) -> Kind:
    """Judged against the gold answer that the prediction overlaps most."""
    if not example.gold:
        return Kind.ANSWERED
    if not result["answer"]:
        return Kind.ABSTAINED
    start, end, index = result["start"], result["end"], result["passage_index"]
    if start is None or not places:
        return Kind.UNPLACED
    spans = [(gold.start or 0, gold.end or 0) for gold in places if gold.passage_index == index]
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
