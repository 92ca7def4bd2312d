"""The seam between the two halves: a scorer takes rows and gives logits."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Optional

import numpy

from qa_plugin.core.lanes import Lanes
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.reading.rows import (
    CHUNK_TOKENS,
    Chunk,
    IndexWords,
    Row,
    Rows,
    in_chunks,
    least_null_rows,
    make_rows,
    onto_tokens,
)


class Logits(NamedTuple):
    """
    What a network says of some rows, as arrays or as tensors.

    `tokens` is (rows, window tokens, passes, 2): each token's logits for starting and for ending
    the answer, or only the first for one-token answers. The last pass answers; earlier ones only
    add to the loss. `null` is (rows, 2): the same for the window's not holding the answer.
    """

    tokens: Any
    null: Any = None


class QuestionLogits(NamedTuple):
    """The last pass's logits for one whole question, gathered from its windows."""

    tokens: numpy.ndarray  # (passage tokens, 2); minus infinity where no window kept the token
    null: Optional[numpy.ndarray]  # (2,)


class Scorer:
    """A network, ready to run. There is one for torch and one for ONNX Runtime."""

    lanes: Lanes
    few_shapes = False  # whether padding to a few sizes pays
    one_row_at_a_time = False

    def __call__(self, rows: Rows) -> Logits:
        raise NotImplementedError

    def score_all(
        self, examples: Sequence[TokenizedExample], rows: Sequence[Row], index_words: IndexWords
    ) -> tuple[list[Chunk], list[Logits]]:
        """Any number of rows, in bounded chunks that run side by side."""

        def score(chunk: Chunk) -> Logits:
            return self(make_rows(examples, chunk, index_words, few_shapes=self.few_shapes))

        tokens = 1 if self.one_row_at_a_time else CHUNK_TOKENS
        chunks = in_chunks(examples, rows, self.lanes.count(), tokens)
        return chunks, self.lanes.map(score, chunks)


def by_question(
    examples: Sequence[TokenizedExample], chunks: Sequence[Chunk], logits: Sequence[Logits]
) -> list[QuestionLogits]:
    """From the logits of each chunk."""
    tokens = onto_tokens(examples, chunks, [each.tokens[:, :, -1] for each in logits], -numpy.inf)
    if logits[0].null is None:
        return [QuestionLogits(own, None) for own in tokens]
    null = numpy.concatenate([each.null for each in logits])
    return list(map(QuestionLogits, tokens, null[least_null_rows(len(examples), chunks, null)]))
