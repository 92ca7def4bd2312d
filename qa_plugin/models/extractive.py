"""Windows, loss and decoding for every model that points at its answer."""

from typing import Any, Optional

import torch
from allennlp.data import Vocabulary

from qa_plugin.core.merging import merge_by_text
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.data.field import QuestionBatch
from qa_plugin.models.base import QaModel, labelled
from qa_plugin.models.rows import Rows
from qa_plugin.nn.lanes import Tensors
from qa_plugin.nn.spans import SpanScores
from qa_plugin.nn.windows import SlidingWindows, WindowPlan

MAX_SPANS_SEARCHED = 100_000  # for distinct texts, in a passage that only repeats itself


class ExtractiveModel(QaModel):
    """
    A subclass implements `score` and nothing else.

    The loss is minus the log of the gold answers' total probability, or with `loss_per_answer`
    the sum of a loss for each.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        windows: Optional[WindowPlan] = None,
        max_answer_tokens: int = 30,
        loss_per_answer: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._plan = windows or SlidingWindows()
        self._max_answer_tokens = max_answer_tokens
        self._loss_per_answer = loss_per_answer

    def score(self, rows: Rows) -> Tensors:
        """
        Logits for the windows' tokens, shaped as a `Head` gives them. They may be followed by
        null logits, (rows, 2), for the chance that the window does not hold the answer.
        """
        raise NotImplementedError

    def forward(self, questions: QuestionBatch, top_k: int = 1) -> dict[str, Any]:  # type: ignore[override]
        examples = questions["examples"]
        passes = self._span_scores(questions)
        output = self.answer_output(self._decode(passes[-1], examples, top_k), examples)
        if not self.training:
            output["start_probs"] = passes[-1].start.exp()
            if not self.cloze:
                output["end_probs"] = passes[-1].end.exp()
        if labelled(examples):
            gold = [example.gold_spans for example in examples]
            losses = torch.stack([scores.loss(gold, self._loss_per_answer) for scores in passes])
            output.update(self.loss_output(losses.mean(0), examples))
        return output

    def _span_scores(self, batch: QuestionBatch) -> list[SpanScores]:
        """Score the windows and gather their logits back onto the passages' tokens."""
        examples, shape = batch["examples"], batch["passage"].shape
        plan = self._plan.training_windows if self.training else self._plan.windows
        rows = [
            (index, window) for index, example in enumerate(examples) for window in plan(example)
        ]
        scored = self.map_rows(self.score, batch, rows)

        places = torch.cat([chunk.place_in_batch for chunk, _ in scored])
        kept = torch.cat([outputs[0][chunk.kept] for chunk, outputs in scored]).float()
        logits = kept.new_zeros(shape.numel(), *kept.shape[1:]).index_copy(0, places, kept)
        mask = torch.zeros(shape.numel(), dtype=torch.bool, device=places.device)
        mask[places] = True
        null = _least_null(scored, len(examples))
        passage_index = _passage_index(examples, batch["passage"])
        return [
            SpanScores(of_pass.view(*shape, -1), mask.view(shape), null, passage_index)
            for of_pass in logits.unbind(1)
        ]

    def _decode(
        self, scores: SpanScores, examples: list[TokenizedExample], top_k: int
    ) -> list[list[Answer]]:
        """A cloze entity pools all its mentions. A repeated span counts at its best place."""
        wanted = scores.start.size(1) if self.cloze else 2 * top_k - 1
        answers: list[list[Answer]] = [[] for _ in examples]
        unfinished = list(range(len(examples)))
        while unfinished:
            spans = scores.top_k(wanted, self._max_answer_tokens)
            for i in unfinished:
                found = (examples[i].answer(*span) for span in spans[i])
                answers[i] = merge_by_text(found, sum if self.cloze else max)[:top_k]
            # Repeats can leave a list short although there are more spans.
            unfinished = [
                i
                for i in unfinished
                if len(answers[i]) < top_k and len(spans[i]) == wanted < MAX_SPANS_SEARCHED
            ]
            wanted *= 4
        return answers


def _least_null(scored: list[tuple[Rows, Tensors]], count: int) -> Optional[torch.Tensor]:
    """A question lacks an answer only as far as its most promising window does."""
    if len(scored[0][1]) == 1:
        return None
    null = torch.cat([outputs[1] for _, outputs in scored]).float()
    owner = torch.cat([chunk.question_index for chunk, _ in scored])
    elsewhere = owner != torch.arange(count, device=owner.device)[:, None]
    return null[null.sum(1).expand(count, -1).masked_fill(elsewhere, torch.inf).argmin(1)]


def _passage_index(examples: list[TokenizedExample], like: torch.Tensor) -> Optional[torch.Tensor]:
    if all(len(example.passages) == 1 for example in examples):
        return None
    first_tokens = like.new_zeros(like.size(0), like.size(1) + 1)
    for row, example in zip(first_tokens, examples, strict=True):
        row[example.bounds] = 1
    return first_tokens[:, :-1].cumsum(1)
