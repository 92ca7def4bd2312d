"""The functions of `text/indexing.py` as registered token indexers, and any indexers as one."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.fields import TextField
from allennlp.data.token_indexers import SingleIdTokenIndexer
from allennlp.data.token_indexers.token_indexer import IndexedTokenList

from qa_plugin.reading.rows import WordIds
from qa_plugin.text import indexing

TokenIndexers = dict[str, TokenIndexer]


@lru_cache(maxsize=100_000)
def token_of(word: str) -> Token:
    """As indexers see a word: a cloze entity's number is its `type_id`."""
    return Token(indexing.spelling(word), type_id=indexing.entity_id(word))


def index_words(indexers: TokenIndexers, vocab: Vocabulary, words: Sequence[str]) -> WordIds:
    """Runs any of AllenNLP's indexers over the distinct words of some rows."""
    text = TextField(list(map(token_of, words)), indexers)
    text.index(vocab)
    indexed = text.as_tensor(text.get_padding_lengths())
    return {
        name: {key: ids.numpy()[None] for key, ids in indexed[name].items()} for name in indexed
    }


class FixedIndexer(TokenIndexer):
    """One that needs no vocabulary."""

    def count_vocab_items(self, token: Token, counter: dict[str, dict[str, int]]) -> None:
        pass


@TokenIndexer.register("qa_word")
class WordIndexer(SingleIdTokenIndexer):
    """A word's id, or that of its lower case if only that is known."""

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        assert self.namespace is not None
        ids = vocabulary.get_token_to_index_vocabulary(self.namespace)
        unknown, lowercase = ids[vocabulary._oov_token], self.lowercase_tokens
        return {"tokens": indexing.word_ids(_texts(tokens), ids, unknown, lowercase=lowercase)}


@TokenIndexer.register("qa_bytes")
class ByteIndexer(FixedIndexer):
    """The first UTF-8 bytes of a word between start and end marks, numbered as AllenNLP does."""

    def __init__(self, max_bytes: int = indexing.MAX_BYTES) -> None:
        super().__init__()
        self._max_bytes = max_bytes

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        return {"token_characters": _texts(tokens)}

    def as_padded_tensor_dict(
        self, tokens: IndexedTokenList, padding_lengths: dict[str, int]
    ) -> dict[str, torch.Tensor]:
        ids = indexing.byte_ids(tokens["token_characters"], self._max_bytes)
        return {"token_characters": torch.from_numpy(ids)}


@TokenIndexer.register("qa_entity")
class EntityIndexer(FixedIndexer):
    """A cloze entity's number. A reader that has this indexer hides the candidates' names."""

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        return {"entities": [token.type_id or 0 for token in tokens]}


@TokenIndexer.register("qa_subword")
class SubwordIndexer(FixedIndexer):
    """The ids that `qa_pretrained` gave."""

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        return {"ids": indexing.subword_ids(_texts(tokens))}


def _texts(tokens: list[Token]) -> list[str]:
    return [token.text or "" for token in tokens]
