"""From a question's logits to its answers, for training, `evaluate` and prediction alike."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Optional

import numpy
from more_itertools import map_reduce

from qa_plugin.core.alignment import Span
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.reading.scorer import QuestionLogits
from qa_plugin.reading.spans import SpanDistribution

MAX_ANSWER_CHARACTERS = 2_000  # or a few words among many blanks would make a huge n-best
MAX_SPANS_SEARCHED = 100_000  # for distinct texts, in a passage that only repeats itself


class Prediction(NamedTuple):
    """`answers` has the best first. `token_probs` may hold `start_probs` and `end_probs`."""

    answers: list[Answer]
    token_probs: dict[str, numpy.ndarray]


class ScoreCurve(NamedTuple):
    """
    Turns a probability into a score. No temperature can say that the surest answers are
    sometimes wrong, or that unsure ones often match one of several gold answers.
    """

    ceiling: float = 1.0
    power: float = 1.0

    def __call__(self, probability: Any) -> Any:
        return self.ceiling * probability**self.power


class Ranking(NamedTuple):
    """Answers with their probabilities, and the figure that decides whether to abstain."""

    answers: list[Answer]
    confidence: float


@dataclass(frozen=True)
class SpanDecoder:
    """
    A `cloze` model picks among entities. One that learned `no_answer` weighs its best span against
    the null. `calibrate` fits the last five: the softmax's `temperature`, the `ScoreCurve`, the
    confidence below which the model abstains, and how often it is right when it is sure to.
    """

    cloze: bool = False
    max_answer_tokens: int = 30
    no_answer: bool = False
    temperature: float = 1.0
    ceiling: float = 1.0
    power: float = 1.0
    abstain_below: Optional[float] = None
    abstention_ceiling: float = 1.0

    def __post_init__(self) -> None:
        for name in ("max_answer_tokens", "temperature", "ceiling", "power", "abstention_ceiling"):
            if not (isinstance(value := getattr(self, name), int | float) and value > 0):
                raise InputError(f"{name} must be a number above 0, not {value!r}")

    def predict(self, logits: QuestionLogits, example: TokenizedExample, top_k: int) -> Prediction:
        spans = SpanDistribution(logits, example, self.temperature)
        answers, confidence = self.rank(spans, example, top_k)
        curve = ScoreCurve(self.ceiling, self.power)
        if curve != ScoreCurve():
            answers = [replace(answer, score=curve(answer.score)) for answer in answers]
        threshold = 0.5 * self.no_answer if self.abstain_below is None else self.abstain_below
        if confidence < threshold:
            # It stands first, so it scores at least the bar that no span reached.
            chance = self.abstention_ceiling * (1 - confidence)
            score = min(1.0, max(chance, curve(threshold), answers[0].score or 0))
            answers = [Answer("", score=score), *answers][:top_k]
        token_probs = {"start_probs": numpy.exp(spans.start)}
        if spans.has_end:
            token_probs["end_probs"] = numpy.exp(spans.end)
        return Prediction(answers, token_probs)

    def rank(self, spans: SpanDistribution, example: TokenizedExample, top_k: int) -> Ranking:
        """Before the curve and before abstaining. Each text comes once, at its best mention."""
        choices = self._choices(example)
        if choices:
            answers = _best_choices(spans, example, choices)[:top_k]
        else:
            answers = self._best_spans(spans, example, top_k)
        best = answers[0]
        if not self.no_answer:
            return Ranking(answers, best.score or 0.0)
        chance = best.score or 0.0
        if not self.cloze:  # one span against one null, so that repeats tip nothing
            chance = spans.probability([example.tokens_of(best)])
        return Ranking(answers, chance / (chance + spans.null) if chance else 0.0)

    def _choices(self, example: TokenizedExample) -> list[Span]:
        """The only spans that may answer, or none if any may."""
        if self.cloze and (entities := example.entities()):
            return [(token, token + 1) for token in entities]
        if example.candidate_spans:
            return example.candidate_spans
        return [(token, token + 1) for token in range(len(example))] if self.cloze else []

    def _best_spans(
        self, spans: SpanDistribution, example: TokenizedExample, top_k: int
    ) -> list[Answer]:
        """Ranked by their best mentions: to be repeated must not lift a text over a better one."""
        answers: dict[str, Answer] = {}
        highest = 1.0
        for searched, (start, end) in enumerate(spans.ranked(self.max_answer_tokens)):
            first, last = example.characters(start, end)
            if last - first <= MAX_ANSWER_CHARACTERS or end - start == 1:
                index = example.passage_at(start)
                text = example.passages[index].text[first:last]
                if text not in answers:
                    others = (m for m in example.find(text) if m[1] <= start or end <= m[0])
                    highest = min(highest, spans.probability(chain([(start, end)], others)))
                    answers[text] = Answer(text, first, last, index, highest)
            if len(answers) == top_k or (answers and searched >= MAX_SPANS_SEARCHED):
                break
        return list(answers.values())


def _best_choices(
    spans: SpanDistribution, example: TokenizedExample, choices: list[Span]
) -> list[Answer]:
    """The choices share all the probability that the null leaves."""
    mentions = list(map_reduce(choices, lambda span: example.text(*span)).values())
    chances = [spans.probability(own) for own in mentions]
    scale = (1 - spans.null) / (sum(chances) or 1)
    answers = []
    for own, chance in sorted(zip(mentions, chances, strict=True), key=lambda pair: -pair[1]):
        best = max(own, key=lambda span: spans.start[span[0]] + spans.end[span[1] - 1])
        answers.append(example.answer(*best, min(1.0, chance * scale)))
    return answers
