"""Questions as a network sees them: chunks of rows, each row a question beside one window."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy

from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.sizes import batches_by_length, rounded_up
from qa_plugin.reading.windows import Window
from qa_plugin.text.indexing import word_forms

CHUNK_TOKENS = 4096  # bounds the memory of prediction, however long the input
_USUAL_QUESTION = 32  # tokens. A question adds to the size of its row only beyond these
_FEW_ROWS = 16  # for so few, a new shape costs more than some padding
_WORTH_A_CHUNK = 100  # tokens of padding, for a pretrained encoder

# By the names of a token indexer and of its output. Each array is (1, slots, ...).
WordIds = dict[str, dict[str, numpy.ndarray]]
IndexWords = Callable[[Sequence[str]], WordIds]


class Row(NamedTuple):
    """`question` says which of the batch's examples is asked of the window."""

    question: int
    window: Window


Chunk = list[Row]


class Rows(NamedTuple):
    """
    One chunk in arrays. Each of its distinct words has a slot, and is embedded once. Texts are
    lists of slots, where 0 is padding.
    """

    words: WordIds
    forms: numpy.ndarray  # (slots, 3): equal where the word, its lower case or its stem are
    question: numpy.ndarray  # (rows, question tokens)
    passage: numpy.ndarray  # (rows, window tokens)


def rows_of(windows: Iterable[Iterable[Window]]) -> list[Row]:
    """From the windows of each question in turn."""
    return [Row(index, window) for index, own in enumerate(windows) for window in own]


def in_chunks(
    examples: Sequence[TokenizedExample], rows: Sequence[Row], lanes: int, tokens: int
) -> list[Chunk]:
    """Rows of like length together, up to `tokens` a chunk, in at least one chunk a lane."""
    extra = [max(0, len(example.question) - _USUAL_QUESTION) for example in examples]
    lengths = [window.end - window.start + extra[question] for question, window in rows]
    # Even chunks: the few rows that full ones leave over would cost nearly as much as many.
    rounds = math.ceil(len(rows) * max(lengths) / (lanes * tokens))
    size = math.ceil(len(rows) / (lanes * rounds))
    chunks = [[rows[i] for i in chunk] for chunk in batches_by_length(lengths, size, tokens)]
    return [part for chunk in chunks for part in _within(examples, chunk, 2 * tokens)]


def _within(examples: Sequence[TokenizedExample], chunk: Chunk, tokens: int) -> list[Chunk]:
    """Halves a chunk that its longest question would pad to far more than it was sized for."""
    question = max(len(examples[row.question].question) for row in chunk)
    if len(chunk) == 1 or len(chunk) * question <= tokens:
        return [chunk]
    half = len(chunk) // 2
    return [*_within(examples, chunk[:half], tokens), *_within(examples, chunk[half:], tokens)]


def with_less_padding(examples: Sequence[TokenizedExample], chunk: Chunk) -> list[Chunk]:
    """Cuts a chunk wherever that saves enough padding. Skimmed rows differ much in length."""

    def length(row: Row) -> int:
        return len(examples[row.question].question) + row.window.end - row.window.start

    rows = sorted(chunk, key=length, reverse=True)
    saved = [(length(rows[0]) - length(row)) * (len(rows) - i) for i, row in enumerate(rows)]
    if max(saved) < _WORTH_A_CHUNK:
        return [chunk]
    cut = saved.index(max(saved))
    return [*with_less_padding(examples, rows[:cut]), *with_less_padding(examples, rows[cut:])]


def make_rows(
    examples: Sequence[TokenizedExample], chunk: Chunk, index_words: IndexWords, *, few_shapes: bool
) -> Rows:
    """With `few_shapes`, each size is rounded up by more padding."""
    questions = [examples[question].question for question, _ in chunk]
    passages = [window.words(examples[question]) for question, window in chunk]
    words = list(dict.fromkeys(chain([""], *questions, *passages)))
    slot_of = {word: slot for slot, word in enumerate(words)}
    unit = 4 if len(chunk) > _FEW_ROWS else 16

    def slots(texts: Sequence[Sequence[str]]) -> numpy.ndarray:
        width = max(map(len, texts))
        padded = numpy.zeros(
            (len(texts), rounded_up(width, unit) if few_shapes else width), "int64"
        )
        for row, text in zip(padded, texts, strict=True):
            row[: len(text)] = list(map(slot_of.__getitem__, text))
        return padded

    if few_shapes:
        words += [""] * (rounded_up(len(words), 32) - len(words))
    return Rows(index_words(words), word_forms(words), slots(questions), slots(passages))


def onto_tokens(
    examples: Sequence[TokenizedExample],
    chunks: Sequence[Chunk],
    values: Sequence[numpy.ndarray],
    missing: float,
) -> list[numpy.ndarray]:
    """
    (rows, window tokens, ...) for each chunk -> (passage tokens, ...) for each example.
    A token that no window keeps gets `missing`.
    """
    like = values[0]
    gathered = [numpy.full((len(e), *like.shape[2:]), missing, like.dtype) for e in examples]
    for chunk, of_chunk in zip(chunks, values, strict=True):
        for (question, window), row in zip(chunk, of_chunk, strict=True):
            first, last = window.keep_start - window.start, window.keep_end - window.start
            gathered[question][window.kept()] = row[first:last]
    return gathered


def least_null_rows(count: int, chunks: Sequence[Chunk], null: numpy.ndarray) -> list[int]:
    """
    A question lacks an answer only as far as its most promising window does. `null` is
    (rows of all chunks, 2); the result has the row that counts for each of `count` questions.
    """
    questions = [row.question for chunk in chunks for row in chunk]
    least = [0] * count
    for row in numpy.argsort(-null.sum(1)).tolist():  # so that the least is written last
        least[questions[row]] = row
    return least
