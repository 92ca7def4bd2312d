from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import Any, Optional

from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance, TokenIndexer, Tokenizer
from more_itertools import peekable

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import StrPath
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.data.augmenting import Augmentation
from qa_plugin.data.field import FIELD_NAME, QuestionField, field_of
from qa_plugin.data.indexers import EntityIndexer, TokenIndexers, WordIndexer
from qa_plugin.data.shuffling import shuffled
from qa_plugin.data.tokenizers import OffsetTokenizer, SpacyTokenizer
from qa_plugin.formats.entries import Entry
from qa_plugin.text.placing import PlacingLog
from qa_plugin.text.tokenizer import ExampleTokenizer


class QaReader(DatasetReader):
    """
    Turns the `Example`s of any format into Instances, one for each whole question.
    A subclass implements `examples`.
    """

    def __init__(
        self,
        tokenizer: Optional[Tokenizer] = None,
        token_indexers: Optional[dict[str, TokenIndexer]] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            manual_distributed_sharding=True, manual_multiprocess_sharding=True, **kwargs
        )
        tokenizer = tokenizer or SpacyTokenizer()
        if not isinstance(tokenizer, OffsetTokenizer):
            raise ConfigurationError("this reader needs offsets: qa_spacy, qa_bpe or qa_pretrained")
        self.tokenizer = tokenizer
        self.token_indexers: TokenIndexers = (
            {"tokens": WordIndexer()} if token_indexers is None else token_indexers
        )
        cloze = any(isinstance(indexer, EntityIndexer) for indexer in self.token_indexers.values())
        self._tokenize = ExampleTokenizer(tokenizer, cloze=cloze)
        # The training loader sets these two, on a copy of its own.
        self.augmentation = Augmentation()
        self.shuffle_seed: Optional[int] = None

    def examples(self, path: StrPath) -> Iterable[Example]:
        raise NotImplementedError

    def entries(self, path: StrPath, *, gold: bool = True) -> Iterator[Entry[Example]]:
        """For prediction. Our own formats can also go on after a faulty question."""
        for example in self.examples(path):
            yield Entry(f"{path}, question {example.id}", partial(_itself, example), example.id)

    def tokenize(self, example: Example) -> TokenizedExample:
        return self._tokenize(example)

    def text_to_instance(  # type: ignore[override]
        self, example: Example, position: int = 0, previous: Optional[Example] = None
    ) -> Instance:
        tokenized = self.tokenize(example)
        counted = previous.passages if previous else ()
        pairs = zip(tokenized.passages, example.passages, strict=True)
        new_passages = [aligned for aligned, passage in pairs if passage not in counted]
        return Instance({FIELD_NAME: QuestionField(tokenized, new_passages, position)})

    def apply_token_indexers(self, instance: Instance) -> None:
        field_of(instance).token_indexers = self.token_indexers

    def _read(self, file_path: StrPath) -> Iterator[Instance]:
        examples = peekable(self.augmentation(self.examples(file_path)))
        if not examples:
            raise InputError(f"{file_path}: there are no questions in it")
        # Numbered and paired before sharding, so that neither depends on the number of workers.
        share = self.shard_iterable(enumerate(pairwise(chain([None], examples))))
        if self.shuffle_seed is not None:
            share = shuffled(share, self.shuffle_seed)
        with PlacingLog(file_path) as log:
            for position, (previous, example) in share:
                assert example
                with located(f"{file_path}, question {example.id}"):
                    instance = self.text_to_instance(example, position, previous)
                if isinstance(tokenized := field_of(instance).tokenized, TokenizedExample):
                    log.add(tokenized)
                yield instance


def _itself(example: Example) -> Example:
    return example
