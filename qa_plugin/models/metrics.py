import math
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import reduce
from typing import Any

import torch
from allennlp.common.util import is_distributed

from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.types import Example


@dataclass
class Totals:
    """Sums over questions, so that no metric depends on batches or on processes."""

    questions: float = 0  # those that were answered and scored
    loss_sum: float = 0
    target_tokens: float = 0
    # By the metric's name: the questions that it applies to, and the sum of their grades.
    graded: Counter[str] = field(default_factory=Counter)
    grades: Counter[str] = field(default_factory=Counter)

    def add_grades(self, grades: dict[str, Any]) -> None:
        self.questions += 1
        self.graded.update(grades.keys())
        self.grades.update(grades)

    def add_answer(self, text: str, example: Example, *, cloze: bool) -> None:
        gold = example.gold_texts()
        em, f1 = exact_match_and_f1(text, gold)
        self.add_grades({"accuracy": text in gold} if cloze else {"em": em, "f1": f1})

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def across_processes(self) -> "Totals":
        if not is_distributed():
            return self
        everyones = [self] * torch.distributed.get_world_size()
        torch.distributed.all_gather_object(everyones, self)
        return reduce(Totals.__add__, everyones)

    def metrics(self) -> dict[str, float]:
        metrics = {name: self.grades[name] / count for name, count in self.graded.items()}
        if self.target_tokens:
            metrics["perplexity"] = math.exp(min(700, self.loss_sum / self.target_tokens))
        if self.loss_sum:
            metrics["loss_sum"] = self.loss_sum
        return metrics
