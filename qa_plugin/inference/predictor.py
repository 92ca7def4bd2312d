"""JSON in, JSON out, for every model."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Optional

import torch
from allennlp.common.util import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.nn.util import move_to_device
from allennlp.predictors import Predictor

from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.data.batching import batches_by_length
from qa_plugin.data.field import field_of, make_batch
from qa_plugin.data.files import check_text
from qa_plugin.data.reader import QaReader
from qa_plugin.data.records import PASSAGE_KEYS, example_of, expect, parse_json, passages_of
from qa_plugin.data.tab import TabParser
from qa_plugin.inference.results import error_json, result_json, token_json
from qa_plugin.inference.retrieval import Index
from qa_plugin.models.base import QaModel

logger = logging.getLogger(__name__)

MAX_TOP_K = 1_000
_JSON_OBJECT = re.compile(r'\s*\{\s*"\w+"\s*:')


@dataclass
class Request:
    example: TokenizedExample
    top_k: int
    per_token: bool = False


@Predictor.register("qa_answers")
class AnswerPredictor(Predictor):
    """
    Gives one result for each input, in order; one that cannot be answered gets an `error`.
    However many inputs come at once, they run in batches of like length.
    With an `index`, a question without passages is asked of the `retrieve` best from there.
    """

    _model: QaModel
    _dataset_reader: QaReader

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        top_k: int = 5,
        batch_size: int = 64,
        index: Optional[str] = None,
        retrieve: int = 5,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        self._top_k = top_k
        self.batch_size = batch_size
        self._index = Index.open(index) if index else None
        self._retrieve = retrieve
        self._dataset_reader.tokenizer.pair_with(model.vocab)

    def predict(self, question: str, passage: str) -> JsonDict:
        return self.predict_json({"question": question, "passage": passage})

    def predict_json(self, inputs: Any) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_json(self, inputs: list[Any]) -> list[JsonDict]:
        results: dict[int, JsonDict] = {}
        requests = {}
        for index, item in enumerate(inputs):
            try:
                requests[index] = self._request(item)
            except InputError as error:
                results[index] = error_json(error, item)
        results.update(zip(requests, self._answer(list(requests.values())), strict=True))
        return [results[index] for index in range(len(inputs))]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        return self.predict_batch_json([field_of(item).example.example for item in instances])

    def load_line(self, line: str, tab: Optional[TabParser] = None) -> Any:
        """
        A line of JSON or of the tab format. A fault is returned, to take the line's place;
        None stands for a header or an empty row.
        """
        try:
            check_text(line)
            if "\t" in line.strip() and not _JSON_OBJECT.match(line):
                return (tab or TabParser()).parse(line)
            return expect(parse_json(line), dict, "the input")
        except InputError as error:
            return error

    def dump_line(self, outputs: JsonDict) -> str:
        return json.dumps(outputs, allow_nan=False) + "\n"

    def _request(self, item: Any) -> Request:
        if isinstance(item, InputError):
            raise item
        if isinstance(item, Example):
            return Request(self._tokenize(replace(item, gold=None)), self._top_k)
        record = expect(item, dict, "the input")
        top_k = expect(record.get("top_k", self._top_k), int, '"top_k"')
        if not 1 <= top_k <= MAX_TOP_K:
            raise InputError(f'"top_k" must be from 1 to {MAX_TOP_K:,}')
        per_token = expect(record.get("per_token", False), bool, '"per_token"')
        if self._index and all(record.get(key) is None for key in PASSAGE_KEYS):
            example = example_of(record, ())
            example = replace(
                example, passages=self._index.search(example.question, self._retrieve)
            )
        else:
            example = example_of(record, passages_of(record))
        return Request(self._tokenize(example), top_k, per_token)

    def _tokenize(self, example: Example) -> TokenizedExample:
        tokenized = self._dataset_reader.tokenize(example)
        self._model.check(tokenized)
        return tokenized

    @torch.no_grad()
    def _answer(self, requests: Sequence[Request]) -> list[JsonDict]:
        results = {}
        for indices in batches_by_length([len(r.example) for r in requests], self.batch_size):
            examples = [requests[index].example for index in indices]
            batch = make_batch(examples, self._dataset_reader.token_indexers, self._model.vocab)
            top_k = max(requests[index].top_k for index in indices)
            output = self._model(move_to_device(batch, self._model.device), top_k)
            for row, index in enumerate(indices):
                request = requests[index]
                answers = output["answers"][row][: request.top_k]
                results[index] = result_json(request.example.example, answers)
                if request.per_token:
                    results[index].update(token_json(request.example, output, row))
        return [results[index] for index in range(len(requests))]


@Predictor.register("qa_lines")
class LinePredictor(AnswerPredictor):
    """Writes only the answer, one a line. A fault leaves its line empty and goes to the log."""

    def dump_line(self, outputs: JsonDict) -> str:
        if "error" in outputs:
            logger.error(outputs["error"])
        return " ".join(outputs.get("answer", "").split()) + "\n"
