"""The one field of our Instances, and the batch that it makes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Optional, TypedDict

import numpy
import torch
from allennlp.data import Field, Instance, TextFieldTensors, Token, TokenIndexer, Vocabulary
from allennlp.data.fields import TextField
from allennlp.nn.util import batch_tensor_dicts

from qa_plugin.core.alignment import CONTINUED, Alignment
from qa_plugin.core.entities import ENTITY, entity_number
from qa_plugin.core.tokenized import TokenizedExample

FIELD_NAME = "questions"
STEM_LENGTH = 5


class _GivenVectors(TypedDict, total=False):
    vectors: torch.Tensor  # (slots, width), in the place of what the model would embed


class QuestionBatch(_GivenVectors):
    """Each distinct word is indexed once. Texts point at its slot; slot 0 is padding."""

    words: TextFieldTensors  # (1, slots, ...)
    forms: torch.Tensor  # (slots, 3): equal where the word, its lower case or its stem are
    question: torch.Tensor  # (batch, question length)
    passage: torch.Tensor  # (batch, length of all passages)
    examples: list[TokenizedExample]


class QuestionField(Field):
    """A whole question. `new_passages` are those that no question just before it had."""

    __slots__ = ("example", "new_passages", "position", "token_indexers", "vocab")

    def __init__(
        self, example: TokenizedExample, new_passages: Sequence[Alignment], position: int
    ) -> None:
        self.example = example
        self.new_passages = new_passages
        self.position = position  # in its file
        self.token_indexers: dict[str, TokenIndexer] = {}
        self.vocab: Optional[Vocabulary] = None

    def __len__(self) -> int:
        return len(self.example)

    def __str__(self) -> str:
        return self.example.example.question

    def human_readable_repr(self) -> Any:
        return self.example.to_json()

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        words = chain(self.example.question, *(passage.words for passage in self.new_passages))
        tokens = list(map(_token, words))
        for indexer in self.token_indexers.values():
            for token in tokens:
                indexer.count_vocab_items(token, counter)

    def index(self, vocab: Vocabulary) -> None:
        self.vocab = vocab

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> Any:
        return self.example

    def batch_tensors(self, tensor_list: list[Any]) -> Any:
        assert self.vocab is not None
        return make_batch(tensor_list, self.token_indexers, self.vocab)


def field_of(instance: Instance) -> QuestionField:
    field = instance[FIELD_NAME]
    assert isinstance(field, QuestionField)
    return field


def make_batch(
    examples: list[TokenizedExample], token_indexers: dict[str, TokenIndexer], vocab: Vocabulary
) -> QuestionBatch:
    passages = {id(passage): passage.words for e in examples for passage in e.passages}
    words = list(dict.fromkeys(chain([""], *(e.question for e in examples), *passages.values())))
    slot = {word: index for index, word in enumerate(words)}.__getitem__
    slots = {key: list(map(slot, passage)) for key, passage in passages.items()}

    text = TextField(list(map(_token, words)), token_indexers)
    text.index(vocab)
    indexed = text.as_tensor(text.get_padding_lengths())
    return {
        "words": {name: batch_tensor_dicts([tensors]) for name, tensors in indexed.items()},
        "forms": _forms(words),
        "question": _padded([list(map(slot, e.question)) for e in examples]),
        "passage": _padded([list(chain(*(slots[id(p)] for p in e.passages))) for e in examples]),
        "examples": examples,
    }


def words_at(words: TextFieldTensors, slots: torch.Tensor) -> TextFieldTensors:
    return {
        name: {key: tensor[:, slots] for key, tensor in tensors.items()}
        for name, tensors in words.items()
    }


@lru_cache(maxsize=100_000)
def _token(word: str) -> Token:
    number = entity_number(word)
    return Token(word) if number is None else Token(ENTITY, type_id=number + 1)


@lru_cache(maxsize=100_000)
def _folded(word: str) -> tuple[str, str]:
    lower = word.lower()
    return lower, lower.removesuffix(CONTINUED)[:STEM_LENGTH] if word[:1].isalpha() else lower


def _forms(words: list[str]) -> torch.Tensor:
    columns = []
    for column in zip(*map(_folded, words), strict=True):
        first_slot: dict[str, int] = {}
        columns.append(list(map(first_slot.setdefault, column, range(len(words)))))
    return torch.from_numpy(numpy.array([range(len(words)), *columns]).T.copy())


def _padded(rows: list[list[int]]) -> torch.Tensor:
    padded = numpy.zeros((len(rows), max(map(len, rows))), dtype=numpy.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(padded)
