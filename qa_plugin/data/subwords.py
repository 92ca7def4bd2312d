"""A Hugging Face model's own tokenizer. A token's word is its id, written out."""

from sys import intern
from typing import Any, Optional
from unicodedata import combining

import tokenizers
from allennlp.data import Token, TokenIndexer, Tokenizer, Vocabulary
from allennlp.data.token_indexers.token_indexer import IndexedTokenList
from transformers import AutoTokenizer

from qa_plugin.core.alignment import Alignment
from qa_plugin.core.errors import InputError
from qa_plugin.data.archived import archived_text
from qa_plugin.data.indexers import FixedIndexer
from qa_plugin.data.tokenizers import BLANKS, OffsetTokenizer

TOKENIZER_IN_ARCHIVE = "tokenizer.json"


@Tokenizer.register("qa_pretrained")
class SubwordTokenizer(OffsetTokenizer):
    def __init__(self, model_name: str, serialization_dir: Optional[str] = None) -> None:
        text = archived_text(
            TOKENIZER_IN_ARCHIVE, serialization_dir, lambda: fast_tokenizer(model_name).to_str()
        )
        self._tokenizer = tokenizers.Tokenizer.from_str(text)

    def align(self, text: str, ready_made: Optional[tuple[str, ...]] = None) -> Alignment:
        self._tokenizer.encode_special_tokens = True  # so "[SEP]" in a passage is plain text
        # Byte-level tokenizers would spell out tabs and line ends, and pieces of other blanks.
        plain = BLANKS.sub(" ", text)
        indent = len(plain) - len(plain.lstrip())
        plain = plain.strip()
        encoding = self._tokenizer.encode(plain, add_special_tokens=False)
        tokens = []
        for number, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            # Some tokenizers count the space before a word as part of it, or as a token.
            start = end - len(plain[start:end].lstrip())
            if start == end and plain[end : end + 1].strip():
                end += 1
            # Normalisers drop a combining mark from the offsets of its letter.
            while start < end < len(plain) and combining(plain[end]):
                end += 1
            if start < end:
                tokens.append((intern(str(number)), indent + start, indent + end))
        return Alignment.of(text, tokens)


@TokenIndexer.register("qa_subword")
class SubwordIndexer(FixedIndexer):
    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        return {"ids": [int(token.text or 0) for token in tokens]}


def fast_tokenizer(model_name: str) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(model_name).backend_tokenizer
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"{model_name}: no Hugging Face tokenizer with offsets: {error}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
