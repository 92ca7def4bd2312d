from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import Any

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.entities import entity_number
from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Answer, Example


class TokenizedExample:
    """An example in tokens. Token positions run on through all of its passages."""

    __slots__ = ("bounds", "example", "gold_spans", "passages", "question")

    def __init__(self, example: Example, question: Alignment, passages: Sequence[Alignment]):
        self.example = example
        self.question = question.words
        self.passages = passages
        self.bounds = [0, *accumulate(map(len, passages))]
        if not self.question:
            raise InputError("the question is empty")
        if not len(self):
            raise InputError("the passage is empty")
        self.gold_spans = self._gold_spans()

    def __len__(self) -> int:
        return self.bounds[-1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TokenizedExample) and self.example == other.example

    def words(self) -> list[str]:
        return [word for passage in self.passages for word in passage.words]

    def mentions(self) -> Sequence[int]:
        """The tokens that can answer a cloze question: its entities, or without any, all."""
        entities = [i for i, word in enumerate(self.words()) if entity_number(word) is not None]
        return entities or range(len(self))

    def passage_at(self, position: int) -> int:
        return bisect_right(self.bounds, position) - 1

    def answer(self, start: int, end: int, score: float) -> Answer:
        index = self.passage_at(start)
        passage, offset = self.passages[index], self.bounds[index]
        first, last = passage.to_characters(start - offset, end - offset)
        return Answer(passage.text[first:last], first, last, index, score)

    def first_token(self, answer: Answer) -> int | None:
        if answer.start is None or answer.end is None:
            return None
        first, _ = self.passages[answer.passage_index].to_tokens(answer.start, answer.end)
        return self.bounds[answer.passage_index] + first

    def to_json(self) -> dict[str, Any]:
        """AllenNLP's `sanitize` calls this."""
        return asdict(self.example)

    def _gold_spans(self) -> list[Span]:
        """The distinct gold spans. Answers that have no place stand for all their mentions."""
        gold = self.example.gold or ()
        spans = [
            (answer.passage_index, self.passages[answer.passage_index].to_tokens(start, end))
            for answer in gold
            if (start := answer.start) is not None and (end := answer.end) is not None
        ] or [
            (index, span)
            for answer in gold
            for index, passage in enumerate(self.passages)
            for span in passage.find(answer.text.strip())
        ]
        shifted = ((self.bounds[i] + start, self.bounds[i] + end) for i, (start, end) in spans)
        return [(start, end) for start, end in dict.fromkeys(shifted) if start < end]
