"""What our loader gives a model, and the rows that the model makes of it, as tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Optional

import numpy
import torch
from allennlp.data import TextFieldTensors, Vocabulary

from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.data.indexers import TokenIndexers, index_words
from qa_plugin.reading.rows import Chunk, Rows, make_rows

MOSTLY_DISTINCT = 0.6  # above this share, a new shape costs more than sharing saves


class Texts(NamedTuple):
    """Distinct texts, so that each is encoded once, and which of them each row has."""

    slots: torch.Tensor  # (texts, steps); 0 is padding
    of_row: Optional[torch.Tensor] = None  # (rows,); None if each row has a text of its own

    @classmethod
    def of(cls, slots: numpy.ndarray, device: torch.device) -> "Texts":
        numbers: dict[bytes, int] = {}
        of_row = [numbers.setdefault(row.tobytes(), len(numbers)) for row in slots]
        if len(numbers) > MOSTLY_DISTINCT * len(slots):
            return cls(torch.as_tensor(slots, device=device))
        a_row_of_each = list({number: row for row, number in enumerate(of_row)}.values())
        distinct = torch.as_tensor(slots[a_row_of_each], device=device)
        return cls(distinct, torch.tensor(of_row, device=device))

    def for_rows(self, per_text: torch.Tensor) -> torch.Tensor:
        """(texts, ...) -> (rows, ...)"""
        return per_text if self.of_row is None else per_text.index_select(0, self.of_row)

    @property
    def row_slots(self) -> torch.Tensor:
        """(rows, steps)"""
        return self.for_rows(self.slots)


class RowTensors(NamedTuple):
    """`reading.rows.Rows` on a model's device. Saliency brings `vectors` for the slots."""

    words: TextFieldTensors  # (1, slots, ...) each
    forms: torch.Tensor  # (slots, 3)
    question: Texts
    passage: Texts
    vectors: Optional[torch.Tensor] = None  # (slots, width)

    @classmethod
    def of(cls, rows: Rows, device: torch.device) -> "RowTensors":
        tensor = partial(torch.as_tensor, device=device)
        words = {
            name: {k: tensor(ids) for k, ids in own.items()} for name, own in rows.words.items()
        }
        question, passage = Texts.of(rows.question, device), Texts.of(rows.passage, device)
        return cls(words, tensor(rows.forms), question, passage)

    def embedded(self, embed: Callable[[TextFieldTensors], torch.Tensor]) -> torch.Tensor:
        """Each slot's vector, (slots, width)."""
        return embed(self.words) if self.vectors is None else self.vectors


@dataclass(frozen=True)
class QuestionBatch:
    """
    Whole questions, with their `positions` in their file. A `filler` repeats an earlier batch to
    keep processes in step, and is neither learned from nor counted.
    """

    examples: Sequence[TokenizedExample]
    indexers: TokenIndexers = field(compare=False)
    positions: Sequence[int] = ()
    filler: bool = False

    def rows(self, chunk: Chunk, vocab: Vocabulary, device: torch.device) -> RowTensors:
        indexing = partial(index_words, self.indexers, vocab)
        return RowTensors.of(make_rows(self.examples, chunk, indexing, few_shapes=True), device)

    def part(self, numbers: Sequence[int]) -> "QuestionBatch":
        return replace(self, examples=[self.examples[number] for number in numbers], positions=())

    @property
    def labelled(self) -> bool:
        return all(tokenized.example.gold is not None for tokenized in self.examples)
