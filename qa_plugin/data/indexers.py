"""Token indexers. They see each distinct word of a batch once, so they must not use context."""

import numpy
import torch
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.token_indexers import SingleIdTokenIndexer
from allennlp.data.token_indexers.token_indexer import IndexedTokenList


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
        unknown = ids[vocabulary._oov_token]
        words = (token.ensure_text() for token in tokens)
        if self.lowercase_tokens:
            return {"tokens": [ids.get(word.lower(), unknown) for word in words]}
        return {"tokens": [ids.get(word) or ids.get(word.lower(), unknown) for word in words]}


@TokenIndexer.register("qa_bytes")
class ByteIndexer(FixedIndexer):
    """The first UTF-8 bytes of a word between start and end marks, numbered as AllenNLP does."""

    START, END = 259, 260

    def __init__(self, max_bytes: int = 16) -> None:
        super().__init__()
        self._max_bytes = max_bytes

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        return {"token_characters": [token.ensure_text().encode() for token in tokens]}

    def as_padded_tensor_dict(
        self, tokens: IndexedTokenList, padding_lengths: dict[str, int]
    ) -> dict[str, torch.Tensor]:
        words = numpy.array(tokens["token_characters"], dtype=f"S{self._max_bytes}")
        codes = words.view(numpy.uint8).reshape(len(words), -1).astype(numpy.int64)
        ids = numpy.pad(numpy.where(codes > 0, codes + 1, 0), ((0, 0), (1, 1)))
        ids[:, 0] = self.START
        ids[numpy.arange(len(words)), (codes > 0).sum(1) + 1] = self.END
        return {"token_characters": torch.from_numpy(ids)}


@TokenIndexer.register("qa_entity")
class EntityIndexer(FixedIndexer):
    """A cloze entity's number within its question, from 1; 0 for any other word."""

    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        return {"entities": [token.type_id or 0 for token in tokens]}
