"""Whether the documents answer a question at all, and what that leaves of each answer's score."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qa_plugin.core.types import Answer
from qa_plugin.documents.answers import score_of
from qa_plugin.documents.questions import keywords
from qa_plugin.documents.ranking import Found

MOST_NAMING = 2  # a title with more of the keywords is itself the question


class Clues(NamedTuple):
    """What a logistic regression judges by."""

    bias: float  # always 1
    relevance: float  # the reranker's best logit
    sureness: float  # the root of the reader's probability for its best answer
    unknown: float  # as in `Found`
    naming: float  # keywords that name the document: they make all of its passages seem relevant


# They keep most right answers, of 261 model-labelled questions and 600 of SQuAD's training set,
# while refusing 90 of 115 model-labelled questions that have none.
WEIGHTS = Clues(bias=-0.04, relevance=0.5, sureness=4.0, unknown=-3.0, naming=-0.9)


def clues_of(question: str, found: Found, best: Answer) -> Clues:
    passage = found.ranked[best.passage_index].passage
    names = set(keywords(f"{passage.title} {passage.file}"))
    return Clues(
        bias=1.0,
        relevance=max(each.relevance for each in found.ranked),
        sureness=math.sqrt(min(1.0, score_of(best))),
        unknown=found.unknown,
        naming=min(MOST_NAMING, len(names.intersection(keywords(question)))),
    )


def judged(
    question: str, found: Found, answers: Sequence[Answer], *, may_abstain: bool
) -> list[Answer]:
    """
    The answers share the chance that there is one. If that is under a half, an abstention stands
    before them.
    """
    if not answers:
        return [Answer("", score=1.0)]
    clues = clues_of(question, found, answers[0])
    logit = sum(weight * clue for weight, clue in zip(WEIGHTS, clues, strict=True))
    chance = 1 / (1 + math.exp(-logit))
    abstention = [Answer("", score=1 - chance)] if may_abstain and chance < 0.5 else []
    # Roots, because the reader is too sure of its first choice among a folder's passages.
    roots = [math.sqrt(score_of(answer)) for answer in answers]
    shares = [root / (sum(roots) or 1) for root in roots]
    return abstention + [
        replace(answer, score=chance * share) for answer, share in zip(answers, shares, strict=True)
    ]
