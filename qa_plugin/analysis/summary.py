"""The tables of a report, from graded answers."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy
import regex

from qa_plugin.analysis.grading import BOUNDARY_ERRORS, Graded
from qa_plugin.core.types import Example
from qa_plugin.reading.calibration import calibration_error, reliability
from qa_plugin.text.words import UNSPACED

Group = tuple[int, str]  # its rank in the table, and its name

_QUESTION_WORDS = ["what", "which", "who", "when", "where", "why", "how many", "how much", "how"]
_QUESTION_WORD = re.compile(rf"\b({'|'.join(_QUESTION_WORDS)})(?:m|se)?\b")
_PIECE = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\s{UNSPACED}]+")


def word_count(text: str) -> int:
    """In scripts without spaces, each character counts. Punctuation alone is no word."""
    return sum(any(map(str.isalnum, piece)) for piece in _PIECE.findall(text))


def question_word(example: Example) -> Group:
    found = _QUESTION_WORD.search(" ".join(example.question.lower().split()))
    return (_QUESTION_WORDS.index(found[1]), found[1]) if found else (len(_QUESTION_WORDS), "other")


def answer_length(example: Example) -> Group:
    if not example.gold:
        return -1, "no answer"
    return _band(min(word_count(answer.text) for answer in example.gold), [1, 2, 3, 5, 10])


def passage_length(example: Example) -> Group:
    words = sum(word_count(passage.text) for passage in example.passages)
    return _band(words, [100, 150, 200, 400, 1000])


def _band(count: int, limits: list[int]) -> Group:
    rank = bisect_left(limits, count)
    if rank == len(limits):
        return rank, f"over {limits[-1]}"
    least, most = limits[rank - 1] + 1 if rank else 1, limits[rank]
    return rank, str(most) if least == most else f"{least}–{most}"


GROUPINGS: dict[str, Callable[[Example], Group]] = {
    "Question word": question_word,
    "Words in the answer": answer_length,
    "Words in the passage": passage_length,
}


@dataclass
class Scores:
    """Mean EM and F1 over `count` questions."""

    count: int
    em: float
    f1: float

    @classmethod
    def of(cls, graded: Sequence[Graded]) -> "Scores":
        return cls(len(graded), fmean(g.em for g in graded), fmean(g.f1 for g in graded))


class Summary:
    """All that the report says of one model."""

    def __init__(self, graded: Sequence[Graded]) -> None:
        self.overall = Scores.of(graded)
        self.groups = {title: _by_group(graded, of) for title, of in GROUPINGS.items()}
        if list(self.groups["Question word"]) == ["other"]:  # the questions are not in English
            del self.groups["Question word"]
        self.errors = Counter(each.kind for each in graded if not each.em)
        boundary = sum(self.errors[kind] for kind in BOUNDARY_ERRORS)
        self.boundary_share = boundary / max(1, self.errors.total())
        score, right = numpy.array([(each.result["score"], each.em) for each in graded]).T
        self.reliability = reliability(score, right)
        self.calibration_error = calibration_error(score, right)


def _by_group(graded: Sequence[Graded], group_of: Callable[[Example], Group]) -> dict[str, Scores]:
    groups: dict[Group, list[Graded]] = {}
    for each in graded:
        groups.setdefault(group_of(each.example), []).append(each)
    return {name: Scores.of(groups[rank, name]) for rank, name in sorted(groups)}
