"""Requests in, results out: retrieval, tokenizing, and batches of like length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Optional

from more_itertools import constrained_batches

from qa_plugin.core.alignment import Alignment
from qa_plugin.core.errors import InputError
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import check_limit
from qa_plugin.documents.ranking import Found
from qa_plugin.formats.records import expect
from qa_plugin.formats.requests import Request
from qa_plugin.reading.decoder import Prediction
from qa_plugin.reading.engine import Engine
from qa_plugin.reading.explanation import SHOWN_TOKENS, explain
from qa_plugin.reading.results import Json, result_json, token_json
from qa_plugin.reading.sizes import batches_by_length
from qa_plugin.runtime.library import SPANS_FOR_EACH_ANSWER, Library

TOP_K, BATCH_SIZE, RETRIEVE = 5, 64, 3
MAX_TOKENS_LISTED = 1_000_000  # by `per_token`
# A pool is what is sorted by length. The larger, the better its batches, and the more it holds.
POOL_QUESTIONS = 4096
POOL_SIZE = 1_500_000  # in tokens, or their equal in memory


class Prepared(NamedTuple):
    """A request that is known to be answerable. `found` is what an index gave for it."""

    request: Request
    tokenized: TokenizedExample
    top_k: int
    found: Optional[Found] = None

    @property
    def spans(self) -> int:
        """How many the reader is to give."""
        return max(TOP_K, self.top_k) * SPANS_FOR_EACH_ANSWER if self.found else self.top_k

    @property
    def size(self) -> int:
        """Roughly its memory until its result is written, in tokens."""
        tokens, question = len(self.tokenized), len(self.tokenized.question)
        maps = min(tokens, SHOWN_TOKENS) * question // 4 if self.request.explain else 0
        text = self.tokenized.example.passage_characters() // 16
        return tokens + question + text + 8 * self.spans + maps


@dataclass
class Pipeline:
    """
    With an `index`, a question without passages is asked of at most `retrieve` from there.
    `progress` is told how many questions each batch had.
    """

    engine: Engine
    index: Optional[Library] = None
    retrieve: int = RETRIEVE
    top_k: int = TOP_K
    batch_size: int = BATCH_SIZE
    progress: Optional[Callable[[int], object]] = None

    def __post_init__(self) -> None:
        for name in ("retrieve", "top_k", "batch_size"):
            if expect(getattr(self, name), int, name) < 1:
                raise InputError(f"{name} must be at least 1")

    def prepare(self, request: Request) -> Prepared:
        """Whatever is wrong with a request is raised here, before it shares a batch."""
        example, found, top_k = request.example, None, request.top_k or self.top_k
        if request.chose_candidates and not self.engine.takes_candidates:
            raise InputError('this model writes its answers, and cannot pick among "candidates"')
        if request.search:
            if not self.index:
                raise InputError('give exactly one of "passage", "context" and "passages"')
            if not example.question.strip():
                raise InputError("the question is empty")
            example, found = self.index.search(example, self.retrieve)
            if not example.passages:
                nothing = TokenizedExample(example, Alignment.of(example.question, ()), ())
                return Prepared(request, nothing, top_k, found)
        tokenized = self.engine.tokenize(example)
        if request.per_token:
            check_limit('a passage with "per_token"', len(tokenized), MAX_TOKENS_LISTED, "tokens")
        return Prepared(request, tokenized, top_k, found)

    def answer(self, pool: Sequence[Prepared]) -> list[Json]:
        """One result for each, in order."""
        lengths, lanes = [len(prepared.tokenized) or 1 for prepared in pool], self.engine.lanes
        batches = list(batches_by_length(lengths, self.batch_size))
        groups = [[pool[index] for index in batch] for batch in batches]
        # With a whole batch in each lane, one's Python runs beside the other's products. A few
        # large batches would leave a lane idle, and the engine divides those itself.
        largest = max((sum(lengths[index] for index in batch) for batch in batches), default=0)
        many = 8 * lanes.count() * largest <= sum(lengths)
        answered = (lanes.map if many else map)(self._answer_batch, groups)  # type: ignore[operator]
        results = dict(zip(chain(*batches), chain(*answered), strict=True))
        return [results[index] for index in range(len(pool))]

    def _answer_batch(self, batch: list[Prepared]) -> list[Json]:
        examples = [prepared.tokenized for prepared in batch]
        predictions = [Prediction([], {})] * len(batch)  # for those that an index had nothing for
        if rows := [row for row, example in enumerate(examples) if len(example)]:
            wanted = [examples[row] for row in rows], [batch[row].spans for row in rows]
            for row, prediction in zip(rows, self.engine.predict(*wanted), strict=True):
                predictions[row] = prediction
        results, predictions = map(list, zip(*map(self._result, batch, predictions), strict=True))
        if rows := [row for row in rows if batch[row].request.explain]:
            chosen = [examples[row] for row in rows], [predictions[row] for row in rows]
            for row, explanation in zip(rows, explain(self.engine, *chosen), strict=True):
                results[row]["explanation"] = explanation
        if self.progress:
            self.progress(len(batch))
        return results

    def _result(self, prepared: Prepared, prediction: Prediction) -> tuple[Json, Prediction]:
        """And what is to be explained: from an index, the first answer that is shown."""
        request, tokenized, top_k, found = prepared
        if self.index and found:
            answers = self.index.answers(tokenized.example, found, prediction, self.engine)
            result = self.index.result(tokenized.example, found, answers[:top_k])
            prediction = prediction._replace(answers=[a for a in answers if a.text] or answers)
        else:
            result = result_json(tokenized.example, prediction.answers)
        return result | (token_json(tokenized, prediction) if request.per_token else {}), prediction


def pools(items: Iterable[Any], count: int = POOL_QUESTIONS) -> Iterator[Sequence[Any]]:
    """Of things that have a `size`, in order. Each pool takes bounded memory."""
    return constrained_batches(items, POOL_SIZE, count, lambda item: item.size, strict=False)
