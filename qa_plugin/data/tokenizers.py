"""The tokenizers of `text/`, registered. All keep character offsets."""

from functools import partial
from typing import Optional

from allennlp.data import Token, Tokenizer

from qa_plugin.core.errors import readable
from qa_plugin.data.files import archived_text, fetch_merges, fetch_tokenizer
from qa_plugin.runtime.archives import is_archive, opened
from qa_plugin.text import bpe, subwords, words
from qa_plugin.text.tokenizer import TextTokenizer


class OffsetTokenizer(Tokenizer, TextTokenizer):
    """The only kind that our readers take."""

    def tokenize(self, text: str) -> list[Token]:
        aligned = self.align(text)
        return list(map(Token, aligned.words, aligned.starts, aligned.ends))


@Tokenizer.register("qa_spacy")
class SpacyTokenizer(words.WordTokenizer, OffsetTokenizer):
    """Words, by spaCy's rules for `language`."""


@Tokenizer.register("qa_bpe")
class BpeTokenizer(bpe.BpeTokenizer, OffsetTokenizer):
    """The homework's pieces. `codes` is the path or URL of what subword-nmt learned."""

    def __init__(
        self,
        codes: Optional[str] = None,
        language: str = "en",
        lowercase: bool = True,
        serialization_dir: Optional[str] = None,
    ) -> None:
        fetch = partial(fetch_merges, codes or "")
        merges = archived_text(bpe.CODES_IN_ARCHIVE, serialization_dir, fetch) if codes else None
        super().__init__(merges, language, lowercase)


@Tokenizer.register("qa_pretrained")
class SubwordTokenizer(subwords.SubwordTokenizer, OffsetTokenizer):
    """That of the Hugging Face model `model_name`, or of an archive that was made from one."""

    def __init__(self, model_name: str, serialization_dir: Optional[str] = None) -> None:
        def fetch() -> str:
            if not is_archive(model_name):
                return fetch_tokenizer(model_name).to_str()
            with opened(model_name) as folder, readable(f"{model_name}: its tokenizer"):
                return (folder / subwords.TOKENIZER_IN_ARCHIVE).read_text(encoding="utf-8")

        super().__init__(archived_text(subwords.TOKENIZER_IN_ARCHIVE, serialization_dir, fetch))
