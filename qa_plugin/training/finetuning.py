"""Training a finished model further, on a few labels of the user's."""

import math
import random
from collections.abc import Sequence
from itertools import cycle
from tempfile import TemporaryDirectory
from typing import Any

import numpy
import torch
from allennlp.common import Params
from allennlp.training import Trainer
from more_itertools import map_reduce

from qa_plugin.core.bundle import BUNDLE
from qa_plugin.core.errors import InputError
from qa_plugin.core.files import StrPath
from qa_plugin.core.types import Example
from qa_plugin.data.loader import QuestionLoader
from qa_plugin.data.reader import QaReader
from qa_plugin.formats.entries import examples_of
from qa_plugin.formats.squad import squad_entries
from qa_plugin.models.extractive import ExtractiveModel
from qa_plugin.models.pretrained import PretrainedTransformer

LEAST_QUESTIONS = 10
HELD_OUT, MOST_HELD_OUT = 0.15, 2_000
BATCH_SIZE, MISPLACED_EVERY = 8, 8
ENCODER_RATE, OTHER_RATE = 2e-5, 4e-4


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """
    Those to train on, and those held out. A passage's questions stay together where they can,
    since the model is going to be asked about other passages.
    """
    if len(examples) < LEAST_QUESTIONS:
        raise InputError(f"it has {len(examples)} questions; at least {LEAST_QUESTIONS} are needed")
    wanted = min(MOST_HELD_OUT, math.ceil(HELD_OUT * len(examples)))
    for key in (lambda e: e.passages, lambda e: (e.question, e.passages)):
        groups = list(map_reduce(examples, key).values())
        random.Random(0).shuffle(groups)
        training: list[Example] = []
        held_out: list[Example] = []
        for group in groups:
            fits = len(held_out) < wanted and len(held_out) + len(group) <= 1.5 * wanted
            (held_out if fits else training).extend(group)
        if 2 * len(held_out) >= wanted:
            return training, held_out
    raise InputError("its questions are nearly all the same")


def misplaced(examples: Sequence[Example]) -> list[Example]:
    """
    Some of these questions, asked of the bundled sample's passages. Labels seldom hold such
    pairs, and without any a model would forget how to abstain.
    """
    sample = examples_of(squad_entries(BUNDLE / "fixtures/squad/train.json"))
    own = {example.passages for example in examples}
    others = [p for p in dict.fromkeys(example.passages for example in sample) if p not in own]
    return [
        Example(example.question, passages, (), f"{example.id}, misplaced")
        for example, passages in zip(examples[::MISPLACED_EVERY], cycle(others))
        if not any(text in passages[0].text for text in example.gold_texts())
    ]


def longest_answer(reader: QaReader, examples: Sequence[Example]) -> int:
    """In tokens, but for the longest twentieth."""
    lengths = [len(reader.tokenizer.align(text)) for e in examples for text in e.gold_texts()]
    return math.ceil(numpy.quantile(lengths or [0], 0.95))


class _ListedReader(QaReader):
    """Reads the given examples as `reader` would."""

    def __init__(self, reader: QaReader, examples: Sequence[Example]) -> None:
        super().__init__(reader.tokenizer, reader.token_indexers)
        self._examples = examples

    def examples(self, path: StrPath) -> Sequence[Example]:
        return self._examples


def train_further(
    model: ExtractiveModel,
    reader: QaReader,
    examples: Sequence[Example],
    *,
    source: str,
    epochs: int,
    learning_rate: float | None,
) -> None:
    """`source` names the examples' file, for messages."""
    random.seed(0)
    torch.manual_seed(0)
    loader = QuestionLoader(_ListedReader(reader, examples), source, BATCH_SIZE, shuffle=True)
    loader.index_with(model.vocab)
    usual_rate = ENCODER_RATE if isinstance(model, PretrainedTransformer) else OTHER_RATE
    settings = {
        "type": "qa_trainer",
        "num_epochs": epochs,
        "optimizer": {"type": "adamw", "lr": learning_rate or usual_rate},
        "learning_rate_scheduler": {
            "type": "linear_with_warmup",
            "warmup_steps": epochs * len(loader) // 10,
        },
        "no_grad": ["word_embeddings"],  # a few labels would move only a few words
        "grad_norm": 1,
        "checkpointer": None,
        "run_confidence_checks": False,
        "enable_default_callbacks": False,
    }
    with TemporaryDirectory() as folder:
        extras: dict[str, Any] = {
            "model": model,
            "data_loader": loader,
            "serialization_dir": folder,
        }
        Trainer.from_params(Params(settings), **extras).train()
    model.eval()
