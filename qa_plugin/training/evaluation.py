"""What `allennlp evaluate` runs for our models."""

import json
import os
from collections.abc import Callable
from typing import Any, Optional

from allennlp.data import DataLoader
from allennlp.evaluation import Evaluator, Serializer, SimpleEvaluator
from allennlp.models import Model

from qa_plugin.core.files import StrPath
from qa_plugin.core.outputs import check_output, write_lines
from qa_plugin.data.field import FIELD_NAME
from qa_plugin.data.loader import QuestionLoader
from qa_plugin.models.base import LOSS_WEIGHT
from qa_plugin.reading.results import result_json


@Evaluator.register("qa_answers")
class AnswerEvaluator(SimpleEvaluator):
    """Its loss is a mean over questions. Its predictions are `predict`'s lines, in file order."""

    def __init__(self, cuda_device: int = -1) -> None:
        super().__init__(cuda_device=cuda_device)

    def __call__(  # type: ignore[override]
        self,
        model: Model,
        data_loader: DataLoader,
        batch_weight_key: Optional[str] = None,
        metrics_output_file: Optional[StrPath] = None,
        predictions_output_file: Optional[StrPath] = None,
    ) -> dict[str, Any]:
        if isinstance(data_loader, QuestionLoader):
            data_loader.require_gold()
        for output in filter(None, (metrics_output_file, predictions_output_file)):
            check_output(output, getattr(model, "files", ()), force=True)
        self.batch_serializer = collector = _Collector()
        # AllenNLP would empty each file before the first batch, so it is given neither.
        unwritten: Any = os.devnull if predictions_output_file else None
        weight = batch_weight_key or LOSS_WEIGHT
        metrics = super().__call__(model, data_loader, weight, predictions_output_file=unwritten)
        print(shown := json.dumps(metrics, indent=2))
        if predictions_output_file:
            write_lines(predictions_output_file, (line for _, line in sorted(collector.lines)))
        if metrics_output_file:
            write_lines(metrics_output_file, [shown])
        return metrics


class _Collector(Serializer):
    """Batches come in order of length, so their lines are kept until all are there."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []

    def __call__(
        self,
        batch: dict[str, Any],
        output_dict: dict[str, Any],
        data_loader: DataLoader,
        output_postprocess_function: Optional[Callable[..., Any]] = None,
    ) -> str:
        questions = batch[FIELD_NAME]
        if "result" in output_dict:
            results = [{**r, "answers": r["answers"][:1]} for r in output_dict["result"]]
        else:
            answered = zip(questions.examples, output_dict["answer"], strict=True)
            results = [result_json(tokenized.example, [answer]) for tokenized, answer in answered]
        for position, result in zip(questions.positions, results, strict=True):
            result.pop("explanation", None)
            self.lines.append((position, json.dumps(result)))
        return ""
