"""From a reader's spans in the ranked passages to the answers, or to "the documents do not say"."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qa_plugin.core.types import Answer, Example
from qa_plugin.documents.ranking import Found
from qa_plugin.documents.widening import Widener

# The logit that the documents answer a question. Its clues are the reranker's best logit, the
# reader's probability for its best span, and `Found.unknown`.
BIAS, RELEVANCE, SURENESS, UNKNOWN = -1.2, 0.43, 4.5, -2.8


def answers_from(
    example: Example, found: Found, spans: Sequence[Answer], *, may_abstain: bool
) -> list[Answer]:
    """
    `spans` are the reader's, best first, with their probabilities given that one is right.
    An answer's score is the probability of all the spans in its place, times that of any answer.
    """
    wideners = [Widener(example.question, each.passage) for each in found.ranked]
    answers: list[Answer] = []
    for span in spans:
        answer = span
        if span.start is not None and span.end is not None and example.candidates is None:
            start, end = wideners[span.passage_index].answer((span.start, span.end))
            text = found.ranked[span.passage_index].passage.text[start:end]
            answer = replace(span, text=text, start=start, end=end)
        same = next((n for n, other in enumerate(answers) if _same_place(other, answer)), None)
        if same is None:
            answers.append(answer)
        else:
            answers[same] = replace(answers[same], score=_score(answers[same]) + _score(span))

    chance = _chance_of_an_answer(found, _score(spans[0])) if spans else 0.0
    answers = [replace(each, score=chance * min(1.0, _score(each))) for each in answers]
    answers.sort(key=_score, reverse=True)
    abstains = not answers or (may_abstain and chance < 0.5)
    return [Answer("", score=1 - chance)] * abstains + answers


def _chance_of_an_answer(found: Found, sureness: float) -> float:
    relevance = max(each.relevance for each in found.ranked)
    logit = BIAS + RELEVANCE * relevance + SURENESS * sureness + UNKNOWN * found.unknown
    return 1 / (1 + math.exp(-logit))


def _same_place(first: Answer, second: Answer) -> bool:
    if first.start is None or second.start is None or first.passage_index != second.passage_index:
        return False
    return max(first.start, second.start) < min(first.end or 0, second.end or 0)


def _score(answer: Answer) -> float:
    return answer.score or 0.0
