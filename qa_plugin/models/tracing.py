"""An extractive model's network as an ONNX graph of dynamic shapes."""

import io
import warnings
from collections.abc import Sequence

import numpy
import torch

from qa_plugin.core.alignment import Alignment
from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.installs import ONNX_MODULES, is_installed, require
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.data.batch import RowTensors, Texts
from qa_plugin.data.indexers import TokenIndexers
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.reading.rows import Rows, make_rows, rows_of
from qa_plugin.reading.scorer import Logits
from qa_plugin.runtime.onnx import OnnxScorer, graph_inputs

TOLERANCE = 1e-2  # on logits; a shape that tracing froze is off by far more


def traced(model: ExtractiveModel, indexers: TokenIndexers) -> OnnxScorer:
    """It is checked against the model at other lengths than it was traced at."""
    require("exporting", *ONNX_MODULES)
    first, *others = (_probe(model, indexers, sizes) for sizes in ([20, 13], [7], [300, 90, 41]))
    try:
        scorer = OnnxScorer(_trace(model.eval(), first), int8=False)
        for rows in others:
            _compare(model, scorer, rows)
    except Exception as error:  # those of torch's exporter and of ONNX Runtime share no other base
        reason = first_line(error)
        raise InputError(f"this network cannot be exported for all lengths: {reason}") from error
    return scorer


def scorer_of_few(model: ExtractiveModel, indexers: TokenIndexers) -> OnnxScorer | None:
    """On a lone question, torch spends more on preparing a small network's steps than on them."""
    if model.tokens_are_costly or model.device.type != "cpu" or not is_installed(*ONNX_MODULES):
        return None
    try:
        return traced(model, indexers)
    except InputError:
        return None


def _probe(model: ExtractiveModel, indexers: TokenIndexers, sizes: Sequence[int]) -> Rows:
    def text(size: int) -> Alignment:  # numbers, since they are also ids of word pieces
        return Alignment.of_pieces([str(5 + i * i % (size + 60)) for i in range(size)])

    examples = [TokenizedExample(Example("", ()), text(2 + n // 20), [text(n)]) for n in sizes]
    chunk = rows_of(map(model.plan.windows, examples))
    return make_rows(examples, chunk, model.word_indexer(indexers), few_shapes=False)


class _Score(torch.nn.Module):
    """`model.score`, of plain tensors in the order of `graph_inputs`."""

    def __init__(self, model: ExtractiveModel, like: Rows) -> None:
        super().__init__()
        self.model, self._like = model, like

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = iter(tensors)
        words = {name: {key: next(given) for key in own} for name, own in self._like.words.items()}
        forms, question, passage = given
        logits = self.model.score(RowTensors(words, forms, Texts(question), Texts(passage)))
        return tuple(part for part in logits if part is not None)


def _trace(model: ExtractiveModel, rows: Rows) -> bytes:
    inputs, graph = graph_inputs(rows), io.BytesIO()
    axes = {name: {i: f"{name}_{i}" for i in range(array.ndim)} for name, array in inputs.items()}
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they say that shapes may freeze, which is checked after
        torch.onnx.export(
            _Score(model, rows).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,  # the newer exporter unrolls an LSTM at the traced length
        )
    return graph.getvalue()


@torch.no_grad()
def _compare(model: ExtractiveModel, scorer: OnnxScorer, rows: Rows) -> None:
    ours, theirs = Logits(*model.score(RowTensors.of(rows, model.device))), scorer(rows)
    real = rows.passage > 0
    pairs = [(ours.tokens.numpy()[real], theirs.tokens[real])]
    if ours.null is not None:
        pairs.append((ours.null.numpy(), theirs.null))
    if not all(numpy.allclose(*pair, atol=TOLERANCE, rtol=TOLERANCE) for pair in pairs):
        raise ValueError("the graph's logits differ from the model's")
