from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from qa_plugin.core.alignment import Alignment, Span
from qa_plugin.core.entities import entity_number
from qa_plugin.core.types import Answer, Example


class TokenizedExample:
    """
    An example in tokens. Positions run on through all of its passages: passage `i` has the tokens
    from `bounds[i]` to `bounds[i + 1]`. `gold_spans` are the tokens of its gold answers, and
    `gold_moved` says that one of those was not at the character that the data gave.
    `candidate_spans` are the mentions of its candidates, unless those became entities.
    """

    __slots__ = (
        "bounds",
        "candidate_spans",
        "example",
        "gold_moved",
        "gold_spans",
        "passages",
        "question",
    )

    def __init__(self, example: Example, question: Alignment, passages: Sequence[Alignment]):
        self.example = example
        self.question = question.words
        self.passages = passages
        self.bounds = [0, *accumulate(map(len, passages))]
        self.gold_spans: list[Span] = []
        self.gold_moved = False
        self.candidate_spans: list[Span] = []

    def __len__(self) -> int:
        return self.bounds[-1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TokenizedExample) and self.example == other.example

    @property
    def answer_end(self) -> int:
        """Where its first gold answer ends."""
        return min((end for _, end in self.gold_spans), default=0)

    def words(self, start: int = 0, end: int | None = None) -> list[str]:
        """The passages' tokens between two positions, by default all."""
        end = len(self) if end is None else end
        words: list[str] = []
        for index in range(self.passage_at(start), self.passage_at(end - 1) + 1):
            offset = self.bounds[index]
            words += self.passages[index].words[max(0, start - offset) : end - offset]
        return words

    def passage_at(self, position: int) -> int:
        return bisect_right(self.bounds, position) - 1

    def entities(self) -> list[int]:
        """The positions of a cloze question's anonymous tokens."""
        return [i for i, word in enumerate(self.words()) if entity_number(word) is not None]

    def find(self, phrase: str) -> Iterator[Span]:
        """As `Alignment.find`, in all passages."""
        for index, passage in enumerate(self.passages):
            for span in passage.find(phrase):
                yield self.across_passages(index, span)

    def characters(self, start: int, end: int) -> Span:
        """Of a span of tokens, within its passage."""
        index = self.passage_at(start)
        offset = self.bounds[index]
        return self.passages[index].to_characters(start - offset, end - offset)

    def across_passages(self, index: int, span: Span) -> Span:
        """A span of one passage's tokens, in positions that run on through all."""
        return self.bounds[index] + span[0], self.bounds[index] + span[1]

    def tokens_of(self, answer: Answer) -> Span:
        """Of an answer that has offsets."""
        assert answer.start is not None and answer.end is not None
        span = self.passages[answer.passage_index].to_tokens(answer.start, answer.end)
        return self.across_passages(answer.passage_index, span)

    def text(self, start: int, end: int) -> str:
        return self.answer(start, end).text

    def answer(self, start: int, end: int, score: float | None = None) -> Answer:
        index, (first, last) = self.passage_at(start), self.characters(start, end)
        return Answer(self.passages[index].text[first:last], first, last, index, score)

    def to_json(self) -> dict[str, Any]:
        """AllenNLP's `sanitize` calls this."""
        return asdict(self.example)


@dataclass
class TokenizedQuestion:
    """Its sibling for a task whose answer is no span. A subclass adds what its model reads."""

    example: Any
    question: Sequence[str]
    answer_end = 0

    def __len__(self) -> int:
        """Questions of like length share a batch."""
        return len(self.question)

    @property
    def size(self) -> int:
        """Roughly its memory until its result is written, in tokens."""
        return len(self)

    def labels(self) -> dict[str, Sequence[str]]:
        """What it adds to the vocabulary beside its words, by namespace."""
        return {}

    def to_json(self) -> dict[str, Any]:
        """AllenNLP's `sanitize` calls this."""
        return {"id": self.example.id, "question": self.example.question}
