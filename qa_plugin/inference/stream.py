"""Prediction over a file of any size: bounded pools in, results out in the input's order."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, Optional

from allennlp.common.util import JsonDict
from more_itertools import constrained_batches

from qa_plugin.core.ahead import one_ahead
from qa_plugin.core.errors import InputError, collected_faults
from qa_plugin.data.files import DECODING, open_text
from qa_plugin.data.reader import QaReader
from qa_plugin.data.tab import TabParser
from qa_plugin.inference.predictor import AnswerPredictor

MAX_LINE_CHARACTERS = 32_000_000  # the longest passage fits, even as \u escapes
POOL_QUESTIONS = 4096
POOL_CHARACTERS = 4_000_000

# The start of its error message, what the predictor takes, and its size.
Item = tuple[str, Any, int]


def predict_file(
    predictor: AnswerPredictor, path: str, reader: Optional[QaReader], pool: int = POOL_QUESTIONS
) -> Iterator[JsonDict]:
    """The larger the pool, the better questions can be batched by length. `-` is stdin."""
    fatal: list[InputError] = []
    items = _until_fault(_records(reader, path) if reader else _lines(predictor, path), fatal)
    # One by one, no line waits for the next, so a conversation on stdin works.
    pools = (
        ([item] for item in items)
        if pool == 1
        else constrained_batches(items, POOL_CHARACTERS, pool, lambda item: item[2], strict=False)
    )
    prepared = ([(place, predictor.prepare(given)) for place, given, _ in group] for group in pools)
    for group in prepared if path == "-" else one_ahead(prepared):
        places, requests = zip(*group, strict=True)
        for place, result in zip(places, predictor.finish(requests), strict=True):
            yield ({**result, "error": place + result["error"]} if "error" in result else result)
    if fatal:
        raise fatal[0]


def _records(reader: QaReader, path: str) -> Iterator[Item]:
    examples = iter(reader.examples(path))
    while True:
        with collected_faults() as faults:
            example = next(examples, None)
        yield from (("", fault, 1) for fault in faults)
        if example is None:
            return
        yield f"{path}, question {example.id}: ", example, example.passage_characters()


def _until_fault(items: Iterator[Item], faults: list[InputError]) -> Iterator[Item]:
    """A file that breaks off must not take the questions that were read with it."""
    try:
        yield from items
    except InputError as fault:
        faults.append(fault)


def _lines(predictor: AnswerPredictor, path: str) -> Iterator[Item]:
    if path == "-":
        sys.stdin.reconfigure(**DECODING)  # type: ignore[union-attr]
    tab = TabParser()
    with nullcontext(sys.stdin) if path == "-" else open_text(path) as file:
        read_line = partial(file.readline, MAX_LINE_CHARACTERS + 1)
        for number, line in enumerate(iter(read_line, ""), 1):
            place = f"{path}, line {number}: "
            if len(line) > MAX_LINE_CHARACTERS:
                yield place, InputError(f"it has over {MAX_LINE_CHARACTERS:,} characters"), 1
                while line and not line.endswith("\n"):
                    line = read_line()
            elif line.strip() and (content := predictor.load_line(line, tab)) is not None:
                yield place, content, len(line)
