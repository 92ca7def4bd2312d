"""An extractive model's network as an ONNX graph of dynamic shapes."""

import warnings
from copy import copy
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.data import TokenIndexer
from allennlp.models import Model

from qa_plugin.core.alignment import Alignment
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.data.field import make_batch
from qa_plugin.inference.archives import Config
from qa_plugin.inference.quantising import quantise, scale_by_token
from qa_plugin.models.exported import GRAPH_IN_ARCHIVE, graph_inputs
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.rows import Rows, Texts
from qa_plugin.nn.lanes import Tensors, one_lane

TOLERANCE = 1e-2  # on logits; a shape that tracing froze is off by far more


def export(
    model: ExtractiveModel,
    indexers: dict[str, TokenIndexer],
    config: Config,
    folder: Path,
    int8: bool,
) -> Config:
    """Writes the graph into `folder`, checks it, and turns the model's `config` into its own."""
    decoding = signature(ExtractiveModel).parameters
    exported = {
        **{key: value for key, value in config.items() if key in decoding},
        **{"type": "qa_onnx", "precision": "auto", "cloze": model.cloze, "int8": int8},
    }

    def load_twin() -> Any:
        params = Params(exported).duplicate()
        return Model.from_params(params, vocab=model.vocab, serialization_dir=str(folder))

    traced, *others = (_probe(model, indexers, sizes) for sizes in ([20, 13], [7], [300, 90, 41]))
    if int8:
        scale_by_token(model)
    try:
        _trace(model.eval(), traced, folder / GRAPH_IN_ARCHIVE)
        twin = load_twin()
        for rows in others:
            _compare(model, twin, rows)
        if int8:
            quantise(folder / GRAPH_IN_ARCHIVE)
            load_twin().score(traced)
    except Exception as error:  # ONNX Runtime's errors share no other base
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"this network cannot be exported for all lengths: {reason}") from error
    return exported


def _probe(model: ExtractiveModel, indexers: dict[str, TokenIndexer], sizes: list[int]) -> Rows:
    def text(size: int) -> Alignment:  # numbers, since they are also ids of word pieces
        return Alignment.of_pieces([str(5 + i * i % (size + 60)) for i in range(size)])

    examples = [TokenizedExample(Example("", ()), text(2 + n // 20), [text(n)]) for n in sizes]
    return Rows(make_batch(examples, indexers, model.vocab), model.plan_rows(examples))


class _Score(torch.nn.Module):
    """`model.score`, of plain tensors."""

    def __init__(self, model: ExtractiveModel, like: Rows) -> None:
        super().__init__()
        self.model, self._like, self.names = model, like, list(graph_inputs(like))

    def forward(self, *tensors: torch.Tensor) -> Tensors:
        given, rows = dict(zip(self.names, tensors, strict=True)), copy(self._like)
        rows.words = {
            name: {key: given[f"{name}/{key}"] for key in each} for name, each in rows.words.items()
        }
        rows.forms = given["forms"]
        rows.question = Texts(given["question"], rows.question.of_row)
        rows.passage = Texts(given["passage"], rows.passage.of_row)
        return tuple(self.model.score(rows))


def _trace(model: ExtractiveModel, rows: Rows, path: Path) -> None:
    inputs = graph_inputs(rows)
    axes = {name: {i: f"{name}_{i}" for i in range(each.dim())} for name, each in inputs.items()}
    with torch.no_grad(), one_lane(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they say that shapes may freeze, which is checked after
        torch.onnx.export(
            _Score(model, rows).eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,  # the newer exporter unrolls an LSTM at the traced length
        )


@torch.no_grad()
def _compare(model: ExtractiveModel, twin: ExtractiveModel, rows: Rows) -> None:
    (ours, *our_null), (theirs, *their_null) = model.score(rows), twin.score(rows)
    pairs = [(ours[rows.kept], theirs[rows.kept]), *zip(our_null, their_null, strict=True)]
    if not all(torch.allclose(*pair, atol=TOLERANCE, rtol=TOLERANCE) for pair in pairs):
        raise ValueError("the graph's logits differ from the model's")
