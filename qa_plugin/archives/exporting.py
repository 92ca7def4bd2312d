"""Turns an extractive model into an archive that the light half runs."""

from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy

from qa_plugin.archives.checking import READERS
from qa_plugin.archives.quantising import prepare_for_int8, quantise
from qa_plugin.archives.restoring import record_source
from qa_plugin.archives.writing import write_model
from qa_plugin.core.bundle import BUNDLE
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.data.reader import QaReader
from qa_plugin.formats.entries import examples_of
from qa_plugin.formats.squad import squad_entries
from qa_plugin.models.exported import ExportedModel
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.tracing import traced
from qa_plugin.reading.engine import SpanEngine
from qa_plugin.runtime.archives import Config
from qa_plugin.runtime.exported import read_scorer
from qa_plugin.runtime.onnx import GRAPH_IN_ARCHIVE

MAX_INT8_DRIFT = 0.15  # the mean share of start probability that may move. It is mostly under 0.04


def export(model: Any, reader: QaReader, config: Config, folder: Path, *, int8: bool) -> None:
    """`folder` has the model's other files. With `int8`, `model` is changed on the way."""
    if isinstance(model, ExportedModel):
        raise InputError("it is exported already")
    if not isinstance(model, ExtractiveModel):
        raise InputError("this takes only one extractive model of ours")
    model.precision = "fp32"
    engine, sample = model.engine(reader), _sample(reader) if int8 else []
    before = _start_probs(engine, sample)
    weights = model.state_dict()
    if int8:
        prepare_for_int8(model)
    (folder / GRAPH_IN_ARCHIVE).write_bytes(traced(model, reader.token_indexers).graph)
    if int8:
        quantise(folder / GRAPH_IN_ARCHIVE)
        engine.scorer = read_scorer(folder, int8=True)
        drift = [
            abs(a - b).sum() / 2 for a, b in zip(before, _start_probs(engine, sample), strict=True)
        ]
        if drift and numpy.mean(drift) > MAX_INT8_DRIFT:
            raise InputError(
                "in int8 this network would answer differently; export it without --int8"
            )

    record_source(folder, config["model"], weights)
    kept = {*signature(ExtractiveModel).parameters, "max_question_tokens"}
    settings = {key: value for key, value in config["model"].items() if key in kept}
    settings.update(type="qa_onnx", precision="auto", cloze=model.cloze, int8=int8)
    readers = {name: config[name] for name in READERS if name in config}
    write_model(folder, {**readers, "model": settings}, {}, model.vocab)


def _sample(reader: QaReader) -> list[TokenizedExample]:
    examples = list(examples_of(squad_entries(BUNDLE / "fixtures/squad/dev.json")))[::3]
    try:
        return [reader.tokenize(replace(example, gold=None)) for example in examples]
    except InputError:  # it reads only ready-made pieces
        return []


def _start_probs(engine: SpanEngine, examples: list[TokenizedExample]) -> list[numpy.ndarray]:
    predictions = engine.predict(examples, [1] * len(examples)) if examples else []
    return [prediction.token_probs["start_probs"] for prediction in predictions]
