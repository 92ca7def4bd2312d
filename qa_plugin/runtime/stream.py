"""Answers entries of any number. Here, and only here, a fault becomes a result: an error line."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Optional

from more_itertools import chunked

from qa_plugin.core.errors import InputError
from qa_plugin.core.lanes import prefetched
from qa_plugin.formats.entries import Entry
from qa_plugin.formats.requests import Request
from qa_plugin.reading.results import Json, error_json
from qa_plugin.runtime.pipeline import POOL_QUESTIONS, Pipeline, Prepared, pools


class Pending(NamedTuple):
    """An entry on its way: either `prepared` to be answered, or with its `error_line` already."""

    location: str
    id: str | int | None
    prepared: Optional[Prepared] = None
    error_line: Optional[Json] = None

    @property
    def size(self) -> int:
        return self.prepared.size if self.prepared else 1


def answer_all(pipeline: Pipeline, entries: Iterable[Entry[Request]]) -> list[Json]:
    """One result for each entry, in order."""
    pending = (prepare(pipeline, entry) for entry in entries)
    return [result for pool in pools(pending) for result in finish(pipeline, pool)]


def answer_stream(
    pipeline: Pipeline, entries: Iterable[Entry[Request]], wait_for: Optional[int] = None
) -> Iterator[Json]:
    """
    The same in flat memory, while the next pool is read. For a conversation, `wait_for` says how
    many questions to gather at a time, and nothing is read ahead.
    """
    broke_off: list[InputError] = []

    def pending() -> Iterator[Pending]:
        try:
            yield from (prepare(pipeline, entry) for entry in entries)
        except InputError as error:  # the questions read so far are answered first
            broke_off.append(error)

    # A pool is closed by the first question that does not fit, which a conversation never sends.
    groups: Iterable[Sequence[Pending]] = (
        chunked(pending(), wait_for) if wait_for else prefetched(pools(pending(), POOL_QUESTIONS))
    )
    for pool in groups:
        yield from finish(pipeline, pool)
    if broke_off:
        raise broke_off[0]


def prepare(pipeline: Pipeline, entry: Entry[Request]) -> Pending:
    """Parses and tokenizes one entry."""
    try:
        return Pending(entry.location, entry.id, entry.then(pipeline.prepare).read())
    except InputError as error:
        return Pending(entry.location, entry.id, error_line=error_json(error, entry.id))


def finish(pipeline: Pipeline, pool: Sequence[Pending]) -> list[Json]:
    """One result for each of the pool, in order."""
    try:
        answered = iter(pipeline.answer([one.prepared for one in pool if one.prepared]))
    except InputError as error:  # the model failed on one, which must not cost the others
        if len(pool) > 1:
            return [result for one in pool for result in finish(pipeline, [one])]
        message = ": ".join(filter(None, [pool[0].location, str(error)]))
        return [error_json(InputError(message), pool[0].id)]
    return [one.error_line or next(answered) for one in pool]
