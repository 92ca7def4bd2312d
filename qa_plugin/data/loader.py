"""The loader: batches of like length, for training and evaluation."""

import logging
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, Optional

import torch
from allennlp.common.util import is_distributed
from allennlp.data import BatchSampler, DataLoader, DatasetReader, Instance, TensorDict, Vocabulary
from allennlp.data.data_loaders import MultiProcessDataLoader
from more_itertools import ilen

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.lanes import prefetched
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.data.augmenting import Augmentation
from qa_plugin.data.field import FIELD_NAME, field_of
from qa_plugin.data.reader import QaReader
from qa_plugin.data.teacher import Teacher
from qa_plugin.formats.entries import require_gold
from qa_plugin.reading.sizes import batches_by_length, rounded_up

logger = logging.getLogger(__name__)


class LengthSampler(BatchSampler):
    """Leaves out the questions past the two limits, and batches the rest by length."""

    def __init__(
        self,
        batch_size: int,
        shuffle: bool,
        max_question_tokens: Optional[int],
        max_answer_end: Optional[int],
    ) -> None:
        self._batch_size = batch_size
        self._max_question_tokens = max_question_tokens or math.inf
        self._max_answer_end = max_answer_end or math.inf
        # A generator of its own: a recovered run replays the epochs, and must draw the same.
        self._random = random.Random(random.random()) if shuffle else None

    def start_epoch(self) -> Optional[int]:
        """The epoch's seed. Workers draw from copies, so the generator must move on here."""
        if not self._random:
            return None
        self._random.seed(seed := self._random.getrandbits(64))
        return seed

    def get_batch_size(self) -> int:
        return self._batch_size

    def get_num_batches(self, instances: Sequence[Instance]) -> int:
        lengths = [len(field_of(instances[index])) for index in self._kept(instances)]
        return ilen(batches_by_length(lengths, self._batch_size))

    def get_batch_indices(self, instances: Sequence[Instance]) -> Iterable[list[int]]:
        kept = self._kept(instances)
        if len(kept) < len(instances):
            dropped = len(instances) - len(kept)
            logger.info("The length filter drops %d of %d questions", dropped, len(instances))
        lengths: list[float] = [len(field_of(instances[index])) for index in kept]
        if self._random:  # lengths that are padded alike mix at no cost
            lengths = [rounded_up(int(n)) - self._random.random() for n in lengths]
        batches = [[kept[i] for i in rows] for rows in batches_by_length(lengths, self._batch_size)]
        if self._random:
            self._random.shuffle(batches)
        return batches

    def _kept(self, instances: Sequence[Instance]) -> list[int]:
        return [
            i for i, instance in enumerate(instances) if self._keeps(field_of(instance).tokenized)
        ]

    def _keeps(self, example: TokenizedExample) -> bool:
        return (
            len(example.question) <= self._max_question_tokens
            and example.answer_end <= self._max_answer_end
        )


@DataLoader.register("qa_batches")
class QuestionLoader(MultiProcessDataLoader):
    """
    Buckets by length, yet takes `allennlp evaluate --batch-size`, and knows its length when it
    streams. The length filters and the `Augmentation` are set here: evaluation shares the reader.
    """

    reader: QaReader
    data_path: str
    _instances: Optional[list[Instance]]
    _vocab: Optional[Vocabulary]
    batches_per_epoch: int
    num_workers: int
    max_instances_in_memory: int

    def __init__(
        self,
        reader: DatasetReader,
        data_path: str,
        batch_size: int,
        shuffle: bool = False,
        max_question_tokens: Optional[int] = None,
        max_answer_end: Optional[int] = None,
        teacher: Optional[Teacher] = None,
        distractors: float = 0,
        retyped: float = 0,
        unrelated: float = 0,
        **kwargs: Any,
    ) -> None:
        assert isinstance(reader, QaReader), "qa_batches needs one of our readers"
        reader = copy(reader)
        reader.augmentation = Augmentation(teacher, distractors, retyped, unrelated)
        self._sampler = LengthSampler(batch_size, shuffle, max_question_tokens, max_answer_end)
        self._streamed: Optional[int] = None
        self._for_training = shuffle
        self._agreed_length = 0
        super().__init__(reader, data_path, batch_sampler=self._sampler, **kwargs)
        if self._instances:  # workers deliver them in any order, and word ids follow the order
            self._instances.sort(key=lambda instance: field_of(instance).position)

    def iter_instances(self) -> Iterator[Instance]:
        if not self.max_instances_in_memory:
            yield from super().iter_instances()
            return
        count = 0
        for instance in self.reader.read(self.data_path):  # without workers, for the same reason
            count += 1
            yield self._index_instance(instance) if self._vocab else instance
        self._streamed = count

    def known_examples(self) -> Iterator[TokenizedExample]:
        """All that can be looked at cheaply: of a stream, only the first."""
        count = 1 if self.max_instances_in_memory else None
        return (field_of(instance).tokenized for instance in islice(self.iter_instances(), count))

    def require_gold(self) -> None:
        require_gold(self.data_path, (known.example for known in self.known_examples()))

    def index_with(self, vocab: Vocabulary) -> None:
        super().index_with(vocab)
        self.reader.tokenizer.pair_with(vocab.get_token_to_index_vocabulary())
        with located(str(self.data_path)):  # the first question shows whether the two go together
            for first in islice(self.known_examples(), 1):
                self.reader.tokenize(first.example)
        if self._for_training and is_distributed():
            lengths = [0] * torch.distributed.get_world_size()
            torch.distributed.all_gather_object(lengths, len(self))
            self._agreed_length = max(lengths)

    def __iter__(self) -> Iterator[TensorDict]:
        """
        All processes take as many steps as the one with most. Otherwise its last questions would
        be dropped, and their learning-rate schedules would differ.
        """
        seed = self._sampler.start_epoch()
        if self.max_instances_in_memory:
            self.reader.shuffle_seed = seed
        count = 0
        batch: Any = None
        batches = super().__iter__()
        for batch in batches if self.num_workers else prefetched(batches):
            count += 1
            yield batch
        if not count and self._for_training:
            raise InputError(f"{self.data_path}: no question is left to train on")
        for _ in range(self._agreed_length - count):
            yield {FIELD_NAME: replace(batch[FIELD_NAME], filler=True)}

    def __len__(self) -> int:
        if self._agreed_length:
            return self._agreed_length
        if self.batches_per_epoch or not self.max_instances_in_memory:
            return super().__len__()
        count = self._streamed or ilen(self.iter_instances())
        pools, rest = divmod(count, self.max_instances_in_memory)
        size = self._sampler.get_batch_size()
        return pools * math.ceil(self.max_instances_in_memory / size) + math.ceil(rest / size)
