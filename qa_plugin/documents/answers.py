"""From a reader's spans in the ranked passages to the answers, each as wide as it should be."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qa_plugin.core.alignment import Span
from qa_plugin.core.types import Answer
from qa_plugin.documents.labels import heading_around
from qa_plugin.documents.questions import Wanted, keywords, wanted_by
from qa_plugin.documents.ranking import Found
from qa_plugin.documents.widening import Widener

# Unless the reader is sure of a fact, the reranker picks the passage better. Most of its say comes
# last, so that the reader's spans are not all from one passage.
LAG_WEIGHT = 1.4
SURE = 0.05  # the probability from which a fact's span is shown without its sentence
TRUSTED = 0.1  # the probability from which the reranker has no more say on it
FEWEST_ANSWERS = 3


def answers_from(question: str, found: Found, spans: Sequence[Answer]) -> list[Answer]:
    """
    `spans` are the reader's, with their probabilities. Each answer has that of all the spans in
    its place, and the best come first.
    """
    wideners = [Widener(question, each.passage) for each in found.ranked]

    def moved(answer: Answer, span: Span) -> Answer:
        text = found.ranked[answer.passage_index].passage.text
        return replace(answer, text=text[span[0] : span[1]], start=span[0], end=span[1])

    def shaped(answer: Answer) -> Answer:
        span = _span(answer)
        return moved(answer, wideners[answer.passage_index].answer(span)) if span else answer

    def is_fact(answer: Answer, least_score: float) -> bool:
        span, widener = _span(answer), wideners[answer.passage_index]
        return span is not None and score_of(answer) >= least_score and widener.is_enough(span)

    def hedged(answer: Answer) -> Answer:
        """An unsure reader has often found the place, and only missed the words."""
        if not (span := _span(answer)) or is_fact(answer, SURE):
            return answer
        return moved(answer, wideners[answer.passage_index].surroundings(span))

    def weighed(answer: Answer) -> Answer:
        lag = 0 if is_fact(answer, TRUSTED) else found.ranked[answer.passage_index].lag
        return replace(answer, score=score_of(answer) * math.exp(-LAG_WEIGHT * lag))

    places = merged([shaped(span) for span in spans])
    answers = merged([weighed(hedged(answer)) for answer in places])
    # A reader that is sure, rightly or not, has all its spans in one place. Sentences with the
    # question's keywords then give the user somewhere else to look.
    for sentence in _by_keywords(found, wideners) if answers else ():
        if len(answers) >= FEWEST_ANSWERS:
            break
        ways = hedged(shaped(sentence)), shaped(sentence)
        answers += [way for way in ways if not any(_are_one(way, a) for a in answers)][:1]
    return answers


def numbers_in_headings(question: str, found: Found, spans: Sequence[Answer]) -> list[Answer]:
    """
    Numbers, such as a changelog's versions and dates. A heading's words seldom answer, and mislead
    the reader. These spans count in the text as it was read, labels and all.
    """
    if wanted_by(question) is not Wanted.FACT:
        return []
    asked = set(keywords(question))

    def has_new_number(text: str) -> bool:
        return any(term[0].isdigit() and term not in asked for term in keywords(text))

    in_headings = [
        answer
        for answer in spans
        if (span := _span(answer))
        and heading_around(found.ranked[answer.passage_index].passage, span)
        and has_new_number(answer.text)
    ]
    return [answer for answer in merged(in_headings) if score_of(answer) >= TRUSTED]


def _by_keywords(found: Found, wideners: Sequence[Widener]) -> list[Answer]:
    ranked = sorted(
        (found.ranked[index].lag - count, index, span)
        for index, widener in enumerate(wideners)
        for count, span in widener.matching_sentences()
    )
    texts = [each.passage.text for each in found.ranked]
    return [Answer(texts[i][start:end], start, end, i, 0.0) for _, i, (start, end) in ranked]


def merged(answers: Sequence[Answer]) -> list[Answer]:
    """Those that overlap or repeat a better one only add to its score. The best come first."""
    kept: list[Answer] = []
    for answer in sorted(answers, key=score_of, reverse=True):
        same = next((n for n, other in enumerate(kept) if _are_one(other, answer)), None)
        if same is None:
            kept.append(answer)
        else:
            kept[same] = replace(kept[same], score=score_of(kept[same]) + score_of(answer))
    return sorted(kept, key=score_of, reverse=True)


def score_of(answer: Answer) -> float:
    return answer.score or 0.0


def _span(answer: Answer) -> Span | None:
    """What seq2seq wrote may stand nowhere."""
    return None if answer.start is None or answer.end is None else (answer.start, answer.end)


def _are_one(first: Answer, second: Answer) -> bool:
    shared = min(first.end or 0, second.end or 0) - max(first.start or 0, second.start or 0)
    return first.text == second.text or (first.passage_index == second.passage_index and shared > 0)
