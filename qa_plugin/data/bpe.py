"""Byte-pair encoding as the homework's files have it, by subword-nmt."""

import io
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from sys import intern
from typing import Optional

from allennlp.data import Tokenizer, Vocabulary
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from qa_plugin.core.alignment import CONTINUED, Alignment
from qa_plugin.core.errors import InputError
from qa_plugin.data.archived import archived_text
from qa_plugin.data.files import numbered_lines, write_lines
from qa_plugin.data.tokenizers import Pieces, SpacyTokenizer

CODES_IN_ARCHIVE = "bpe.codes"


@Tokenizer.register("qa_bpe")
class BpeTokenizer(SpacyTokenizer):
    """
    Takes the tab format's pieces as they are. Raw text becomes lower-case spaCy words, split
    further if there are `codes`. Training copies these beside the weights, for the archive.
    """

    def __init__(
        self,
        codes: Optional[str] = None,
        language: str = "en",
        lowercase: bool = True,
        serialization_dir: Optional[str] = None,
    ) -> None:
        super().__init__(language, lowercase)
        self.bpe = None
        if codes:
            text = archived_text(CODES_IN_ARCHIVE, serialization_dir, lambda: _read_codes(codes))
            self.bpe = BPE(io.StringIO(text))
        self._lacks_codes = False

    def align(self, text: str, ready_made: Optional[tuple[str, ...]] = None) -> Alignment:
        if ready_made is not None:
            return Alignment.of_pieces(ready_made)
        if self._lacks_codes:
            raise InputError(
                "this model reads BPE pieces but has no codes to split raw text with; "
                """give them by -o '{"dataset_reader.tokenizer.codes": "bpe.codes"}'"""
            )
        return super().align(text)

    def pair_with(self, vocab: Vocabulary) -> None:
        words = vocab.get_token_to_index_vocabulary()
        pieces = sum(word.endswith(CONTINUED) and word[0] != "@" for word in words)
        self._lacks_codes = not self.bpe and pieces > len(words) / 50  # not by a stray "a@@"

    def _split(self, chunk: str) -> Pieces:
        words = super()._split(chunk)
        if not self.bpe:
            return words
        pieces = []
        for word, start, end in words:
            position = start
            for piece in self.bpe.segment_tokens([word]):
                # A lower-case letter can be longer than its capital, so stay within the word.
                first = min(position, end - 1)
                position = min(position + len(piece.removesuffix(CONTINUED)), end)
                pieces.append((intern(piece), first, position))
            pieces[-1] = (*pieces[-1][:2], end)
            self.bpe.cache.clear()  # it has no bound, and chunks are cached already
        return tuple(pieces)


def learn_codes(texts: Iterable[Sequence[str]], merges: int, path: str) -> None:
    codes = io.StringIO()
    # subword-nmt reports its progress on stderr and has no switch for it.
    with redirect_stderr(io.StringIO()):
        learn_bpe(map(" ".join, texts), codes, merges)
    write_lines(path, codes.getvalue().splitlines())


def _read_codes(source: str) -> str:
    lines = [(place, line.strip()) for place, line in numbered_lines(source) if line.strip()]
    for place, line in lines:
        if len(line.split(" ")) != 2:
            raise InputError(f"{place}: BPE codes have two symbols a line")
    if len(lines) < 2:
        raise InputError(f"{source}: there are no BPE codes in it")
    return "".join(line + "\n" for _, line in lines)
