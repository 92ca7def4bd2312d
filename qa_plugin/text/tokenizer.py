"""What all our tokenizers share, and how a whole example is tokenized."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Optional

from qa_plugin.core.alignment import Alignment, Token
from qa_plugin.core.entities import PLACEHOLDER
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import MAX_PASSAGE_CHARACTERS, Example, Passage, check_limit
from qa_plugin.text.candidates import NO_CANDIDATE, anonymise, mentions_in
from qa_plugin.text.normalisation import normalised
from qa_plugin.text.placing import place_gold

MAX_PASSAGE_TOKENS = MAX_PASSAGE_CHARACTERS  # byte-level tokenizers can make four of a character
MAX_CHARACTERS_WITH_CANDIDATES = 500_000  # each mention is kept, and may get a window of its own


class TextTokenizer:
    """Splits normalised text, and gives offsets into the text as it was."""

    def split(self, text: str) -> Iterator[Token]:
        raise NotImplementedError

    def align(self, text: str, ready_made: Optional[tuple[str, ...]] = None) -> Alignment:
        """Only BPE takes ready-made pieces. Others could not make them again from raw text."""
        plain = normalised(text)
        tokens = self.split(plain.text)
        if plain.shifted:
            tokens = ((word, *plain.original(start, end)) for word, start, end in tokens)
        return Alignment.of(text, tokens)

    def pair_with(self, vocabulary: Iterable[str]) -> None:
        """Meets a trained model's words, to refuse text that cannot be split as they were."""

    def hide_names(
        self, example: Example, question: Alignment, passages: Sequence[Alignment]
    ) -> TokenizedExample:
        """For cloze: each mention of a candidate becomes one anonymous token."""
        question, *passages = anonymise(question, passages, example.candidates)
        return TokenizedExample(example, question, passages)


class ExampleTokenizer:
    """Questions in a row share the tokens of their passages. For `cloze`, names are hidden."""

    def __init__(self, tokenizer: TextTokenizer, *, cloze: bool) -> None:
        self._tokenizer, self._cloze = tokenizer, cloze
        self._recent: dict[Passage, Alignment] = {}

    def __call__(self, example: Example) -> TokenizedExample:
        if self._cloze or example.candidates is not None:
            size = example.passage_characters()
            check_limit("a passage with candidates", size, MAX_CHARACTERS_WITH_CANDIDATES)
        question = self._tokenizer.align(example.question, example.question_tokens)
        if not question.words:
            raise InputError("the question is empty")
        passages = self._passages(example)
        if self._cloze:
            tokenized = self._tokenizer.hide_names(example, question, passages)
        else:
            tokenized = TokenizedExample(example, question, passages)
        if not len(tokenized):
            raise InputError("the passage is empty")
        check_limit("the passage", len(tokenized), MAX_PASSAGE_TOKENS, "tokens")
        self._find_candidates(tokenized)
        place_gold(tokenized)
        return tokenized

    def __getstate__(self) -> dict[str, object]:
        """A pickled model must not carry the last text that it read."""
        return {**vars(self), "_recent": {}}

    def _passages(self, example: Example) -> list[Alignment]:
        recent = self._recent
        self._recent = aligned = {
            passage: recent.get(passage) or self._tokenizer.align(passage.text, passage.tokens)
            for passage in example.passages
        }
        return [aligned[passage] for passage in example.passages]

    def _find_candidates(self, tokenized: TokenizedExample) -> None:
        example = tokenized.example
        if example.candidates is None and not (self._cloze and PLACEHOLDER in example.question):
            return
        if not self._cloze:
            mentions = mentions_in(
                tokenized.passages, {each.text for each in example.candidates or ()}
            )
            tokenized.candidate_spans = [
                tokenized.across_passages(index, span)
                for index, own in enumerate(mentions)
                for span, _ in own
            ]
        if not (tokenized.entities() if self._cloze else tokenized.candidate_spans):
            raise InputError(NO_CANDIDATE)
