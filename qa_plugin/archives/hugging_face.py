"""A Hugging Face QA checkpoint as one of our models, checked against its own forward pass."""

from copy import deepcopy
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any, Optional

import numpy
import torch
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model
from transformers import AutoConfig, AutoModelForQuestionAnswering, AutoTokenizer

from qa_plugin.core.errors import InputError, first_line
from qa_plugin.core.lanes import one_lane
from qa_plugin.core.types import Example, Passage
from qa_plugin.data.reader import QaReader
from qa_plugin.models.checkpoint import LOADING
from qa_plugin.models.pretrained import PretrainedTransformer
from qa_plugin.reading.spans import SpanDistribution
from qa_plugin.runtime.archives import Config
from qa_plugin.runtime.options import overridden

TOLERANCE = 1e-4  # of the largest logit. Rounding stays below a tenth of this
BF16_TOLERANCE = 0.2

_SENTENCE = "the river rises in the north and flows to the sea ."
_UNRELATED_QUESTIONS = (
    "who wrote the opera ?",
    "when did the museum open ?",
    "how much is a ticket ?",
)


def from_hugging_face(
    name: str, folder: Path, no_answer: Optional[bool], overrides: Config
) -> tuple[Config, PretrainedTransformer, QaReader]:
    """
    Leaves the tokenizer and the encoder's shape in `folder`. Unless `no_answer` says whether the
    checkpoint learned to abstain, that is found out by asking it.
    """
    try:
        architectures = AutoConfig.from_pretrained(name, trust_remote_code=False).architectures
    except (OSError, ValueError) as error:
        reason = first_line(error)
        raise InputError(f"neither an archive nor a Hugging Face model: {reason}") from None
    if not any(kind.endswith("ForQuestionAnswering") for kind in architectures or []):
        raise InputError("not trained for QA; pretrained_transformer.jsonnet fine-tunes it")
    no_answer = overrides.get("model.no_answer", no_answer)
    config = _config(name, no_answer is not False)
    params = Params(deepcopy(overridden(config, overrides)))
    extras: Config = {"serialization_dir": str(folder)}
    try:
        model: Any = Model.from_params(params["model"], vocab=Vocabulary.empty(), **extras).eval()
        reader: Any = DatasetReader.from_params(params["dataset_reader"], **extras)
        precision, model.precision = model.precision, "fp32"
        _check_against_original(name, model, reader)
    except InputError:
        raise
    except Exception as error:  # an architecture can fail on our rows in any way
        raise InputError(f"this checkpoint cannot run here: {first_line(error)}") from error

    if no_answer is None and not _abstains(model, reader):
        model.span_decoder = replace(model.span_decoder, no_answer=False)
        config["model"]["no_answer"] = False
    if precision != "fp32" and not _runs_in_bf16(model, reader):
        if precision == "bf16":
            raise InputError("this checkpoint does not run in bf16")
        precision = config["model"]["precision"] = "fp32"
    model.precision = precision
    return config, model, reader


def _config(name: str, no_answer: bool) -> Config:
    return {
        "dataset_reader": {
            "type": "qa_squad",
            "tokenizer": {"type": "qa_pretrained", "model_name": name},
            "token_indexers": {"subwords": {"type": "qa_subword"}},
        },
        "model": {
            "type": "qa_pretrained_transformer",
            "pretrained_file": name,
            "precision": "auto",
            "max_answer_tokens": 30,
            "no_answer": no_answer,
            "windows": {"type": "qa_sliding", "size": 384, "overlap": 128},
        },
    }


def _probe(question: str, sentences: int = 1) -> Example:
    return Example(question, (Passage(" ".join([_SENTENCE] * sentences)),))


@torch.no_grad()
def _check_against_original(name: str, model: PretrainedTransformer, reader: QaReader) -> None:
    """In one padded batch, since some encoders let padding into their results."""
    probes = (reader.tokenize(_probe("where ?", count)) for count in (1, 2, 4, 8, 16, 24))
    examples = [probe for probe in probes if len(list(model.plan.windows(probe))) == 1]
    if not examples:  # the overrides ask for tiny windows
        return
    with one_lane():
        ours = model.engine(reader).logits(examples)
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    original = AutoModelForQuestionAnswering.from_pretrained(name, **LOADING).float().eval()
    for tokenized, own in zip(examples, ours, strict=True):
        example = tokenized.example
        pair = tokenizer(example.question, example.passages[0].text, return_tensors="pt")
        accepted = signature(original.forward).parameters
        output = original(**{key: value for key, value in pair.items() if key in accepted})
        in_passage = [part == 1 for part in pair.sequence_ids()]
        logits = torch.stack([output.start_logits[0], output.end_logits[0]], -1)
        if not _close(own.tokens, logits.numpy()[in_passage], TOLERANCE):
            kind = original.config.model_type
            raise InputError(f"{kind} is not supported: our logits would differ from its own")


def _runs_in_bf16(model: PretrainedTransformer, reader: QaReader) -> bool:
    """Tried on any machine, since the archive may go to one that has bf16."""
    probe = [reader.tokenize(_probe("where ?"))]
    (exact,) = model.engine(reader).logits(probe)
    model.precision = "bf16"
    try:
        (rounded,) = model.engine(reader).logits(probe)
    except (RuntimeError, TypeError):
        return False
    return _close(rounded.tokens, exact.tokens, BF16_TOLERANCE)


def _abstains(model: PretrainedTransformer, reader: QaReader) -> bool:
    """A checkpoint does not record this. One that was taught to is all but sure of it here."""
    probes = [reader.tokenize(_probe(question)) for question in _UNRELATED_QUESTIONS]
    distributions = map(SpanDistribution, model.engine(reader).logits(probes), probes)
    return all(spans.null > 0.5 for spans in distributions)


def _close(found: numpy.ndarray, expected: numpy.ndarray, tolerance: float) -> bool:
    """Of logits, (tokens, 2). We leave out the head's bias, which a softmax cancels."""
    if found.shape != expected.shape:
        return False
    found, expected = found - found.mean(0), expected - expected.mean(0)
    return bool(abs(found - expected).max() <= tolerance * abs(expected).max())
