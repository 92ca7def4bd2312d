"""`convert`: between SQuAD or JSON Lines and the homework's tab format."""

import argparse
import json
import logging
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand

from qa_plugin.apps.command import Command
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.data.bpe import BpeTokenizer, learn_codes
from qa_plugin.data.files import write_lines
from qa_plugin.data.squad import SquadReader
from qa_plugin.data.tab import TabReader, format_tab_line

logger = logging.getLogger(__name__)


@Subcommand.register("convert")
class Convert(Command):
    """Convert SQuAD or JSON Lines to the tab format, or back."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("input", help="path or URL")
        parser.add_argument("output", help="ending in .json or .jsonl to convert back")
        parser.add_argument("--codes", help="BPE codes to apply; without them, words stay whole")
        parser.add_argument("--learn", type=int, metavar="MERGES", help="first learn --codes")

    def run(self, args: argparse.Namespace) -> None:
        convert(args.input, args.output, args.codes, args.learn)


def convert(source: str, target: str, codes: str | None = None, learn: int | None = None) -> None:
    if Path(source).resolve() == Path(target).resolve():
        raise InputError(f"{target}: the output would overwrite the input")
    suffixes = Path(target.lower()).suffixes[-2:]
    lines: Iterable[str]
    if ".jsonl" in suffixes:
        lines = map(_dumps, map(_record, TabReader().examples(source)))
    elif ".json" in suffixes:
        lines = [_dumps(_squad(TabReader().examples(source)))]
    else:
        if learn:
            _learn(source, codes, learn)
        lines = map(format_tab_line, _tokenized(source, codes))
    write_lines(target, lines)


def _tokenized(source: str, codes: str | None) -> Iterator[TokenizedExample]:
    reader = SquadReader(BpeTokenizer(codes))
    left_out = 0
    for example in reader.examples(source):
        with located(f"{source}, question {example.id}"):
            tokenized = reader.tokenize(example)
        if example.gold is None or tokenized.gold_spans:
            yield tokenized
        else:
            left_out += 1
    if left_out:
        logger.warning("Left out %d questions whose passage holds no answer to point at", left_out)


def _learn(source: str, codes: str | None, merges: int) -> None:
    if not codes or Path(codes).exists():
        raise InputError("--learn writes to --codes, which must name a new file")
    examples = list(_tokenized(source, None))
    passages = {passage.text: passage.words for e in examples for passage in e.passages}
    learn_codes([*passages.values(), *(example.question for example in examples)], merges, codes)


def _question(example: Example) -> dict[str, Any]:
    question: dict[str, Any] = {"id": str(example.id), "question": example.question}
    if example.gold is not None:
        question["answers"] = [{"text": a.text, "answer_start": a.start} for a in example.gold]
    return question


def _record(example: Example) -> dict[str, Any]:
    return {**_question(example), "context": example.passages[0].text}


def _squad(examples: Iterable[Example]) -> dict[str, Any]:
    paragraphs = [
        {"context": text, "qas": list(map(_question, group))}
        for text, group in groupby(examples, lambda example: example.passages[0].text)
    ]
    return {"version": "1.1", "data": [{"title": "", "paragraphs": paragraphs}]}


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
