from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Optional

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Answer
from qa_plugin.data.batch import QuestionBatch, RowTensors
from qa_plugin.data.reader import QaReader
from qa_plugin.models.metrics import Totals
from qa_plugin.nn.execution.lanes import Tensors, TorchLanes
from qa_plugin.nn.execution.precision import autocast
from qa_plugin.reading.engine import Engine
from qa_plugin.reading.rows import CHUNK_TOKENS, Chunk, Row, in_chunks, with_less_padding
from qa_plugin.reading.sizes import dealt
from qa_plugin.runtime.options import check_precision

# That a lane learns from at once. They bound the memory of training, whatever the batch size.
PART_TOKENS, COSTLY_PART_TOKENS = 4096, 768
LOSS_WEIGHT = "loss_weight"  # how many questions a batch's loss is the mean of


class Assessment(NamedTuple):
    """How a model does on a batch. Unlabelled questions have no loss."""

    loss_sum: Optional[torch.Tensor]
    best: Optional[list[Answer]]  # for each question; None if answering would slow training
    target_tokens: int = 0  # that the loss is of, for a model that has a perplexity


class QaModel(Model):
    """
    A subclass implements `assess`, which training and `evaluate` run through `forward`, and
    `engine`, which prediction runs. Only `forward` counts towards the metrics.
    """

    default_predictor = "qa_answers"
    files: Sequence[
        StrPath
    ] = ()  # that it reads beside its archive, and that no output may replace
    tokens_are_costly = False  # so much that more and smaller chunks beat some padding

    def __init__(self, vocab: Vocabulary, precision: str = "auto", **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.precision = check_precision(precision)
        self.totals = Totals()

    def assess(self, batch: QuestionBatch) -> Assessment:
        raise NotImplementedError

    def engine(self, reader: QaReader) -> Engine:
        """What answers with this model, on the device where it is now."""
        raise NotImplementedError

    def check(self, example: TokenizedExample) -> None:
        """Raises an `InputError` if this model cannot answer such a question."""

    def review(self, path: str, examples: Iterable[Any], *, for_training: bool) -> None:
        """Before training, and not when a faulty question's batch comes up an epoch later."""
        for tokenized in examples:
            with located(f"{path}, question {tokenized.example.id}"):
                self.check(tokenized)

    def embed(self, words: TextFieldTensors) -> torch.Tensor:
        """Each word's vector before any context, (slots, width), which saliency is taken of."""
        raise InputError(
            f"{type(self).__name__} has no gradients to interpret, since it lacks `embed`"
        )

    @property
    def cloze(self) -> bool:
        """Whether its metric is accuracy."""
        return False

    def forward(self, questions: QuestionBatch) -> dict[str, Any]:  # type: ignore[override]
        """-> the mean `loss`, and each question's best `answer` and its text, `best_span_str`"""
        loss_sum, best, target_tokens = self.assess(questions)
        output = self.loss_output(loss_sum, questions)
        if questions.filler:
            return output
        if loss_sum is not None:
            self.totals.target_tokens += target_tokens
        if best is not None:
            output.update(answer=best, best_span_str=[answer.text for answer in best])
            for answer, tokenized in zip(best, questions.examples, strict=True):
                if tokenized.example.gold is not None:
                    self.totals.add_answer(answer.text, tokenized.example, cloze=self.cloze)
        return output

    def loss_output(self, loss_sum: Optional[torch.Tensor], batch: QuestionBatch) -> dict[str, Any]:
        """Counts the loss, and gives it as the trainer wants it."""
        if loss_sum is None:
            return {}
        if batch.filler:
            return {"loss": loss_sum * 0}
        self.totals.loss_sum += loss_sum.item()
        count = len(batch.examples)
        return {"loss": loss_sum / count, LOSS_WEIGHT: torch.tensor(count)}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        totals = self.totals
        if reset:
            # Only here do all processes call together; a reduction anywhere else could hang.
            totals, self.totals = totals.across_processes(), Totals()
        return totals.metrics()

    @property
    def device(self) -> torch.device:
        return next((weight.device for weight in self.parameters()), torch.device("cpu"))

    def at_precision(self) -> AbstractContextManager[Any]:
        return autocast(self.precision, self.device, self)

    def loss_in_parts(
        self, loss_of: Callable[[list[int]], torch.Tensor], tokens: Sequence[int]
    ) -> torch.Tensor:
        """The summed loss of questions of these sizes. `loss_of` takes the numbers of some."""
        lanes = TorchLanes(self.device.type)
        if not torch.is_grad_enabled() or self.device.type != "cpu":
            return loss_of(list(range(len(tokens))))
        most = COSTLY_PART_TOKENS if self.tokens_are_costly else PART_TOKENS
        return lanes.sum_with_gradients(loss_of, dealt(tokens, lanes.count(), most), self)

    def run_chunks(
        self,
        function: Callable[[Chunk, RowTensors], Tensors],
        batch: QuestionBatch,
        rows: Sequence[Row],
    ) -> tuple[list[Chunk], list[Tensors]]:
        """Runs part of the network on `rows`, chunk by chunk, in lanes and at our precision."""
        device = self.device
        lanes, learning = TorchLanes(device.type), torch.is_grad_enabled()

        def run(chunk: Chunk) -> Tensors:
            tensors = batch.rows(chunk, self.vocab, device)  # here, so that no lane waits
            with self.at_precision():
                return function(chunk, tensors)

        if learning:  # `loss_in_parts` has the lanes, and all chunks stay in memory anyway
            chunks = in_chunks(batch.examples, rows, 1, 2 * PART_TOKENS)
        else:
            chunks = in_chunks(batch.examples, rows, lanes.count(), CHUNK_TOKENS)
        if self.tokens_are_costly and device.type == "cpu":
            chunks = [part for chunk in chunks for part in with_less_padding(batch.examples, chunk)]
        return chunks, list(map(run, chunks)) if learning else lanes.map(run, chunks)
