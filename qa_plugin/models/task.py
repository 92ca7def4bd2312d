"""What the models share whose answer is no span."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Optional

import torch

from qa_plugin.core.errors import InputError
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.reader import QaReader
from qa_plugin.data.tasks import TaskReader
from qa_plugin.formats.tasks import Task
from qa_plugin.models.base import QaModel
from qa_plugin.nn.execution.lanes import TorchLanes
from qa_plugin.reading.engine import TaskEngine
from qa_plugin.reading.results import Json


class Solution(NamedTuple):
    """Each part is None unless it was asked for."""

    loss_sum: Optional[torch.Tensor]
    results: Optional[list[Json]]  # each with its whole n-best, and any `explanation`


class TaskModel(QaModel):
    """A subclass names its `task`, and implements `solve` and `grade`."""

    task: Task

    def solve(self, batch: QuestionBatch, *, with_loss: bool, with_results: bool) -> Solution:
        """It runs on two threads at once, so it must not change the model."""
        raise NotImplementedError

    def grade(self, result: Json, tokenized: Any) -> dict[str, bool]:
        """Whether a result is right, under the name of each metric."""
        raise NotImplementedError

    def always_answer(self) -> None:
        """From now on it does not abstain."""

    def engine(self, reader: QaReader) -> TaskEngine:
        if not (isinstance(reader, TaskReader) and reader.task is self.task):
            raise InputError(f"{type(self).__name__} cannot answer what its reader reads")
        return TaskModelEngine(self, reader)

    def forward(self, questions: QuestionBatch) -> dict[str, Any]:  # type: ignore[override]
        """-> the mean `loss`, and each question's `result`"""
        labelled = questions.labelled
        loss_sum, results = self.solve(
            questions, with_loss=labelled, with_results=not self.training
        )
        output = self.loss_output(loss_sum, questions)
        if results is not None:
            output["result"] = results
            for result, tokenized in zip(results, questions.examples, strict=True):
                if labelled:
                    self.totals.add_grades(self.grade(result, tokenized))
        return output


class TaskModelEngine(TaskEngine):
    """Runs a `TaskModel`."""

    def __init__(self, model: TaskModel, reader: TaskReader) -> None:
        self._model, self._reader = model, reader
        self.task, self.lanes = model.task, TorchLanes(model.device.type)
        self.files = model.files

    def tokenize(self, example: Any) -> Any:
        self._model.check(tokenized := self._reader.tokenize(example))
        return tokenized

    def always_answer(self) -> None:
        self._model.always_answer()

    @torch.inference_mode()
    def results(self, examples: Sequence[Any]) -> list[Json]:
        batch = QuestionBatch(examples, self._reader.token_indexers)
        return self._model.solve(batch, with_loss=False, with_results=True).results or []
