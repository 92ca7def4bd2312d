"""Engines answer tokenized questions. All that predicts, on either half, goes through one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Optional

import numpy

from qa_plugin.core.files import StrPath
from qa_plugin.core.lanes import Lanes
from qa_plugin.core.merging import merge_by_text
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer, Example
from qa_plugin.formats.tasks import Task
from qa_plugin.reading.decoder import Prediction, SpanDecoder
from qa_plugin.reading.rows import IndexWords, rows_of
from qa_plugin.reading.scorer import QuestionLogits, Scorer, by_question
from qa_plugin.reading.windows import Plan

Examples = Sequence[TokenizedExample]

FEW_ROWS = 8


class Attention(NamedTuple):
    """BiDAF's two maps over one window."""

    first: int  # the window's first token
    c2q: numpy.ndarray  # (window tokens, question tokens)
    q2c: numpy.ndarray  # (window tokens,)


class Engine:
    """An engine never looks at gold answers, and a call leaves it as it was."""

    lanes: Lanes
    task: Optional[Task] = None  # None for questions about a passage
    files: Sequence[StrPath] = ()  # that it reads beside its archive
    takes_candidates = True

    def tokenize(self, example: Example) -> TokenizedExample:
        """Raises an `InputError` if this model cannot answer such a question."""
        raise NotImplementedError

    def predict(self, examples: Examples, top_k: Sequence[int]) -> list[Prediction]:
        """`top_k` has the length of each example's n-best."""
        raise NotImplementedError

    def attention(self, examples: Examples, tokens: Sequence[int]) -> Optional[list[Attention]]:
        """For each example, that of the window around its token, if the model has such maps."""
        return None

    def probability(self, score: float) -> float:
        """Undoes any calibration of a span's score, so that those of several can be added."""
        return score

    def always_answer(self) -> None:
        """From now on it does not abstain."""

    def set_skim(self, skim: bool) -> None:
        """From now on it skims all passages, or none."""


class TaskEngine(Engine):
    """For a task whose answer is no span, it gives whole results in place of predictions."""

    def results(self, examples: Sequence[Any]) -> list[dict[str, Any]]:
        raise NotImplementedError


@dataclass
class SpanEngine(Engine):
    """
    Plans windows, scores them, and decodes. `scorer_of_few`, if there is one, is the same network
    in a form that is quicker on the few rows of a lone question.
    """

    tokenizer: Callable[[Example], TokenizedExample]
    index_words: IndexWords
    plan: Plan
    scorer: Scorer
    decoder: SpanDecoder
    scorer_of_few: Optional[Scorer] = None

    def __post_init__(self) -> None:
        self.lanes = self.scorer.lanes

    def tokenize(self, example: Example) -> TokenizedExample:
        return self.tokenizer(example)

    def predict(self, examples: Examples, top_k: Sequence[int]) -> list[Prediction]:
        return list(map(self.decoder.predict, self.logits(examples), examples, top_k))

    def logits(self, examples: Examples) -> list[QuestionLogits]:
        rows = rows_of(map(self.plan.to_read, examples))
        scorer = self.scorer_of_few if self.scorer_of_few and len(rows) <= FEW_ROWS else self.scorer
        return by_question(examples, *scorer.score_all(examples, rows, self.index_words))

    def probability(self, score: float) -> float:
        return (score / self.decoder.ceiling) ** (1 / self.decoder.power)

    def always_answer(self) -> None:
        self.decoder = replace(self.decoder, abstain_below=0.0)

    def set_skim(self, skim: bool) -> None:
        self.plan.skim = skim


class VotingEngine(Engine):
    """
    Each member votes for its best answer's text with that answer's score, and the highest sum wins
    (Seo et al. 2017). Members read with their own tokenizers and vocabularies.
    """

    def __init__(self, members: Sequence[Engine]) -> None:
        self._members = members
        # Lanes that suit torch also suit ONNX Runtime, but not the other way round.
        special = (member.lanes for member in members if type(member.lanes) is not Lanes)
        self.lanes = next(special, Lanes())
        self.takes_candidates = all(member.takes_candidates for member in members)

    def tokenize(self, example: Example) -> TokenizedExample:
        first, *_ = (member.tokenize(example) for member in self._members)  # any may refuse it
        return first

    def predict(self, examples: Examples, top_k: Sequence[int]) -> list[Prediction]:
        ballots: list[list[Answer]] = [[] for _ in examples]
        for member in self._members:
            own = [member.tokenize(tokenized.example) for tokenized in examples]
            for ballot, ((best,), _) in zip(
                ballots, member.predict(own, [1] * len(own)), strict=True
            ):
                ballot.append(replace(best, score=(best.score or 0) / len(self._members)))
        pairs = zip(ballots, top_k, strict=True)
        return [Prediction(merge_by_text(ballot, sum)[:k], {}) for ballot, k in pairs]

    def always_answer(self) -> None:
        for member in self._members:
            member.always_answer()

    def set_skim(self, skim: bool) -> None:
        for member in self._members:
            member.set_skim(skim)
