import math
from dataclasses import astuple, dataclass

import torch
from allennlp.common.util import is_distributed

from qa_plugin.core.scoring import exact_match_and_f1
from qa_plugin.core.types import Example


@dataclass
class Totals:
    """Sums over questions, so that no metric depends on batches or on processes."""

    questions: float = 0  # those that were answered and scored
    em: float = 0
    f1: float = 0
    correct: float = 0
    loss_sum: float = 0
    target_tokens: float = 0

    def add_answer(self, text: str, example: Example) -> None:
        gold = example.gold_texts()
        em, f1 = exact_match_and_f1(text, gold)
        self.questions += 1
        self.em += em
        self.f1 += f1
        self.correct += text in gold

    def across_processes(self, device: torch.device) -> "Totals":
        if not is_distributed():
            return self
        sums = torch.tensor(astuple(self), dtype=torch.float64, device=device)
        torch.distributed.all_reduce(sums)
        return Totals(*sums.tolist())

    def metrics(self, cloze: bool) -> dict[str, float]:
        metrics = {}
        if self.questions and cloze:
            metrics["accuracy"] = self.correct / self.questions
        elif self.questions:
            metrics.update(em=self.em / self.questions, f1=self.f1 / self.questions)
        if self.target_tokens:
            metrics["perplexity"] = math.exp(min(700, self.loss_sum / self.target_tokens))
        if self.loss_sum:
            metrics["loss_sum"] = self.loss_sum
        return metrics
