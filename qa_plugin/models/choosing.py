"""The loss, results and metric of a model that picks from a closed set of answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Optional

import torch

from qa_plugin.core.errors import NOT_NUMBERS, InputError
from qa_plugin.core.scoring import plain
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.models.task import Solution, TaskModel
from qa_plugin.nn.masking import masked
from qa_plugin.reading.choosing import choice_json
from qa_plugin.reading.results import Json


class OptionScores(NamedTuple):
    """Where a question has fewer options than another, its last logits may be anything."""

    logits: torch.Tensor  # (questions, options)
    explanations: Optional[list[Json]] = None
    extra_loss: torch.Tensor | float = 0.0  # summed over the questions


class ChoosingModel(TaskModel):
    """A subclass implements `options` and `score`. An example's `gold` is a tuple of texts."""

    def options(self, tokenized: Any) -> Sequence[str]:
        raise NotImplementedError

    def score(self, batch: QuestionBatch) -> OptionScores:
        raise NotImplementedError

    def solve(self, batch: QuestionBatch, *, with_loss: bool, with_results: bool) -> Solution:
        logits, explanations, extra_loss = self.score(batch)
        options = list(map(self.options, batch.examples))
        counts = torch.tensor(list(map(len, options)), device=logits.device)
        real = torch.arange(logits.size(1), device=logits.device) < counts[:, None]
        log_probs = masked(logits.float(), real).log_softmax(1)
        return Solution(
            _loss(log_probs, options, batch.examples) + extra_loss if with_loss else None,
            _results(log_probs, options, batch.examples, explanations) if with_results else None,
        )

    def grade(self, result: Json, tokenized: Any) -> dict[str, bool]:
        return {"accuracy": plain(result["answer"]) in map(plain, tokenized.example.gold)}


def _loss(log_probs: torch.Tensor, options: list[Sequence[str]], examples: Any) -> torch.Tensor:
    """Any right option will do. A question with none teaches nothing."""
    right = torch.zeros(log_probs.shape, dtype=torch.bool)
    spelled = {own: list(map(plain, own)) for own in set(map(tuple, options))}  # often all alike
    for row, (own, tokenized) in enumerate(zip(options, examples, strict=True)):
        gold = set(map(plain, tokenized.example.gold))
        right[row, [i for i, option in enumerate(spelled[tuple(own)]) if option in gold]] = True
    right = right.to(log_probs.device)
    return -masked(log_probs, right).logsumexp(1)[right.any(1)].sum()


def _results(
    log_probs: torch.Tensor,
    options: list[Sequence[str]],
    examples: Any,
    explanations: Optional[list[Json]],
) -> list[Json]:
    if log_probs.isnan().any():
        raise InputError(NOT_NUMBERS)
    identifiers = [tokenized.example.id for tokenized in examples]
    results = list(map(choice_json, identifiers, options, log_probs.exp().tolist()))
    for result, explanation in zip(results, explanations or (), strict=False):
        result["explanation"] = explanation
    return results
