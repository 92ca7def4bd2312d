"""The only converter between characters and tokens."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from sys import intern

from more_itertools import chunked

Span = tuple[int, int]  # half-open, of tokens or of characters
Token = tuple[str, int, int]  # what a model sees, and the span of characters that it stands for

CONTINUED = "@@"  # subword-nmt's mark on a piece that its word goes on after


@dataclass(frozen=True, slots=True)
class Alignment:
    """A text, its tokens as a model sees them, and the characters that each token covers."""

    text: str
    words: Sequence[str]
    starts: Sequence[int]
    ends: Sequence[int]

    @classmethod
    def of(cls, text: str, tokens: Iterable[Token]) -> "Alignment":
        words: list[str] = []
        starts, ends = array("i"), array("i")
        for some in chunked(tokens, 10_000):  # all of a book's tuples would fill the memory
            for column, values in zip((words, starts, ends), zip(*some, strict=True), strict=True):
                column.extend(values)  # type: ignore[attr-defined]
        return cls(text, words, starts, ends)

    @classmethod
    def of_pieces(cls, pieces: Sequence[str]) -> "Alignment":
        """Join BPE pieces into plain text, with one space between words."""
        tokens, parts, position = [], [], 0
        for piece in pieces:
            surface = piece.removesuffix(CONTINUED) or piece
            tokens.append((intern(piece), position, position + len(surface)))
            parts.append(surface + " " if surface == piece else surface)
            position += len(parts[-1])
        return cls.of("".join(parts).rstrip(), tokens)

    def __len__(self) -> int:
        return len(self.words)

    def to_tokens(self, start: int, end: int) -> Span:
        """The tokens that the characters touch; empty if they are all white space."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def to_characters(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]

    def find(self, phrase: str) -> Iterator[Span]:
        """The runs of whole tokens that spell `phrase`, without overlaps."""
        position = self.text.find(phrase) if phrase else -1
        while position >= 0:
            characters = position, position + len(phrase)
            start, end = self.to_tokens(*characters)
            if start < end and self.to_characters(start, end) == characters:
                yield start, end
                position += len(phrase) - 1
            position = self.text.find(phrase, position + 1)

    def replace(self, words: Iterable[tuple[Span, str]]) -> "Alignment":
        """Make each of these ordered, disjoint token spans a single token."""
        old = list(zip(self.words, self.starts, self.ends, strict=True))
        new, done = [], 0
        for (start, end), word in words:
            new += [*old[done:start], (word, *self.to_characters(start, end))]
            done = end
        return Alignment.of(self.text, new + old[done:])
