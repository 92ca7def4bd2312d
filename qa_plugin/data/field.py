"""The one field of our Instances: a whole question."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from allennlp.data import Field, Instance, Vocabulary

from qa_plugin.core.alignment import Alignment
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.data.batch import QuestionBatch
from qa_plugin.data.indexers import TokenIndexers, token_of

FIELD_NAME = "questions"


class QuestionField(Field):
    """
    `new_passages` are those that no question just before it had, so that the vocabulary counts a
    passage once. Its words get their ids later, chunk by chunk, when a model reads them.
    """

    __slots__ = ("new_passages", "position", "token_indexers", "tokenized")

    def __init__(
        self, tokenized: TokenizedExample, new_passages: Sequence[Alignment], position: int
    ) -> None:
        self.tokenized = tokenized
        self.new_passages = new_passages
        self.position = position  # in its file
        self.token_indexers: TokenIndexers = {}

    def __len__(self) -> int:
        return len(self.tokenized)

    def __str__(self) -> str:
        return self.tokenized.example.question

    def human_readable_repr(self) -> Any:
        return self.tokenized.to_json()

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        words = chain(self.tokenized.question, *(passage.words for passage in self.new_passages))
        tokens = list(map(token_of, words))
        for indexer in self.token_indexers.values():
            for token in tokens:
                indexer.count_vocab_items(token, counter)

    def index(self, vocab: Vocabulary) -> None:
        pass

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> Any:
        return self

    def batch_tensors(self, tensor_list: list[Any]) -> Any:
        examples = [field.tokenized for field in tensor_list]
        return QuestionBatch(examples, self.token_indexers, [f.position for f in tensor_list])


def field_of(instance: Instance) -> QuestionField:
    field = instance[FIELD_NAME]
    assert isinstance(field, QuestionField)
    return field
