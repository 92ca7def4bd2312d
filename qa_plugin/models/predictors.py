"""The pipeline of `runtime/` as a registered predictor, with what saliency interpreters call."""

from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, Optional

import torch
from allennlp.common.util import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from qa_plugin.core.errors import InputError
from qa_plugin.core.types import Answer
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.field import field_of
from qa_plugin.data.reader import QaReader
from qa_plugin.formats.entries import Entry
from qa_plugin.formats.requests import Request, line_entry, parse_request, request_entry
from qa_plugin.formats.tab import TabParser
from qa_plugin.formats.tasks import Task
from qa_plugin.models.base import QaModel
from qa_plugin.models.extractive import ExtractiveModel, ModelEngine
from qa_plugin.models.saliency import input_gradients
from qa_plugin.models.tracing import scorer_of_few
from qa_plugin.reading.results import answer_line, json_line
from qa_plugin.runtime.library import Library
from qa_plugin.runtime.pipeline import BATCH_SIZE, RETRIEVE, TOP_K
from qa_plugin.runtime.stream import answer_all
from qa_plugin.runtime.tasks import pipeline_of


@Predictor.register("qa_answers")
class AnswerPredictor(Predictor):
    """
    Gives one result for each input, in order; one that cannot be answered gets an `error`.
    The last four arguments are those of `Pipeline`.
    """

    _model: QaModel
    _dataset_reader: QaReader

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        top_k: int = TOP_K,
        batch_size: int = BATCH_SIZE,
        index: Optional[str] = None,
        retrieve: int = RETRIEVE,
    ) -> None:
        if not (isinstance(model, QaModel) and isinstance(dataset_reader, QaReader)):
            raise InputError("not one of our models; `import` converts a stock BiDAF")
        # Not AllenNLP's constructor, which asks the first weight for its device: ONNX has none.
        self._model, self._dataset_reader = model.eval() if frozen else model, dataset_reader
        self.cuda_device = -1 if model.device.index is None else model.device.index
        self._token_offsets = []
        self._probe = torch.nn.Identity()
        dataset_reader.tokenizer.pair_with(model.vocab.get_token_to_index_vocabulary())
        engine, stored = model.engine(dataset_reader), Library(index) if index else None
        self.pipeline = pipeline_of(engine, stored, retrieve, top_k, batch_size)

    @property
    def reader(self) -> QaReader:
        return self._dataset_reader

    def prepare_for_lone_questions(self) -> None:
        """Takes a second, and promises that the weights stay as they are."""
        model, engine = self._model, self.pipeline.engine
        if isinstance(model, ExtractiveModel) and isinstance(engine, ModelEngine):
            engine.scorer_of_few = scorer_of_few(model, self.reader.token_indexers)

    def predict(self, question: str, passage: str) -> JsonDict:
        return self.predict_json({"question": question, "passage": passage})

    def predict_json(self, inputs: Any) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: list[Any]) -> list[JsonDict]:
        """Each is a JSON object, an `Example`, or what `load_line` gave."""
        return answer_all(self.pipeline, (_entry(one, self.pipeline.engine.task) for one in inputs))

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        return self.predict_batch_json([field_of(each).tokenized.example for each in instances])

    def load_line(self, line: str) -> Any:
        """A line of JSON or of the tab format."""
        return line_entry(line, "", TabParser(gold=False), self.pipeline.engine.task, Path())

    def dump_line(self, outputs: JsonDict) -> str:
        return json_line(outputs)

    def json_to_labeled_instances(self, inputs: JsonDict) -> list[Instance]:
        """Labelled with the model's own answer."""
        if self.pipeline.engine.task:
            raise InputError("saliency is for models that find their answer in a passage")
        tokenized = self.pipeline.prepare(parse_request(inputs)).tokenized
        if not len(tokenized):
            raise InputError("the index has no passage to interpret")
        (((best,), _),) = self.pipeline.engine.predict([tokenized], [1])
        if not (best.text or getattr(self._model, "learns_no_answer", False)):
            raise InputError("there is no answer in the passage to interpret")
        answer = Answer(best.text) if self._model.cloze else best  # an entity is all its mentions
        gold = (answer,) if best.text else ()
        return [self.reader.text_to_instance(replace(tokenized.example, gold=gold))]

    def get_gradients(self, instances: list[Instance]) -> tuple[JsonDict, JsonDict]:
        examples = [field_of(instance).tokenized for instance in instances]
        batch = QuestionBatch(examples, self.reader.token_indexers)
        return input_gradients(self._model, batch, self._probe)

    def get_interpretable_layer(self) -> torch.nn.Module:
        return self._probe

    def get_interpretable_text_field_embedder(self) -> torch.nn.Module:
        return torch.nn.Identity()  # only watched for word pieces to pool, and there are none


@Predictor.register("qa_lines")
class LinePredictor(AnswerPredictor):
    """Writes only the answer, one a line."""

    def dump_line(self, outputs: JsonDict) -> str:
        return answer_line(outputs)


def _entry(given: Any, task: Optional[Task]) -> Entry[Request]:
    if isinstance(given, Entry):
        return given
    if is_dataclass(given):  # an example of any task
        return Entry("", lambda: Request(given), getattr(given, "id", None))
    return request_entry(given, "", task, Path())
