"""From a reader's spans in the ranked passages to the answers, or to "the documents do not say"."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qa_plugin.core.types import Answer, Example
from qa_plugin.documents.ranking import Found
from qa_plugin.documents.widening import Widener

# A logistic regression for whether the documents answer a question. Its clues are the reranker's
# best logit, the reader's probability for its best answer, and `Found.unknown`.
BIAS, RELEVANCE, SURENESS, UNKNOWN = -1.2, 0.38, 4.1, -4.8
APTNESS = 5  # times as likely: readers learn from prose, and underrate lists and code


def answers_from(
    example: Example, found: Found, spans: Sequence[Answer], *, may_abstain: bool
) -> list[Answer]:
    """
    `spans` are the reader's, best first, with their probabilities given that one is right.
    An answer's score is the probability of all the spans in its place, times that of any answer.
    """
    if not spans:
        return [Answer("", score=1.0)]
    answers = _merged(spans if example.candidates else _widened(example.question, found, spans))
    relevance, sureness = max(each.relevance for each in found.ranked), _score(answers[0])
    logit = BIAS + RELEVANCE * relevance + SURENESS * sureness + UNKNOWN * found.unknown
    chance = 1 / (1 + math.exp(-logit))
    abstention = [Answer("", score=1 - chance)] if may_abstain and chance < 0.5 else []
    return abstention + [replace(answer, score=chance * _score(answer)) for answer in answers]


def _widened(question: str, found: Found, spans: Sequence[Answer]) -> list[Answer]:
    wideners = [Widener(question, each.passage) for each in found.ranked]
    answers, total = [], 1.0
    for span in spans:
        if span.start is None or span.end is None:  # seq2seq wrote it
            answers.append(span)
            continue
        widener = wideners[span.passage_index]
        start, end = widener.answer((span.start, span.end))
        text = found.ranked[span.passage_index].passage.text[start:end]
        score = _score(span) * (APTNESS if widener.is_apt((start, end)) else 1)
        answers.append(Answer(text, start, end, span.passage_index, score))
        total += score - _score(span)
    return [replace(answer, score=_score(answer) / total) for answer in answers]


def _merged(answers: Sequence[Answer]) -> list[Answer]:
    """Those that overlap or repeat an earlier one only add to its score. The best come first."""
    merged: list[Answer] = []
    for answer in answers:
        same = next((n for n, other in enumerate(merged) if _are_one(other, answer)), None)
        if same is None:
            merged.append(answer)
        else:
            score = min(1.0, _score(merged[same]) + _score(answer))
            merged[same] = replace(merged[same], score=score)
    return sorted(merged, key=_score, reverse=True)


def _are_one(first: Answer, second: Answer) -> bool:
    shared = min(first.end or 0, second.end or 0) - max(first.start or 0, second.start or 0)
    return first.text == second.text or (first.passage_index == second.passage_index and shared > 0)


def _score(answer: Answer) -> float:
    return answer.score or 0.0
