import argparse
import json
import logging
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Optional

from qa_plugin.commands.options import add_force
from qa_plugin.core.errors import InputError, located
from qa_plugin.core.files import numbered_lines
from qa_plugin.core.outputs import check_apart, check_output, write_lines
from qa_plugin.core.tokenized import TokenizedExample
from qa_plugin.core.types import Example
from qa_plugin.formats.entries import examples_of
from qa_plugin.formats.squad import squad_entries
from qa_plugin.formats.tab import format_tab_line, tab_entries
from qa_plugin.text.bpe import BpeTokenizer, checked_merges, learn_merges
from qa_plugin.text.placing import PlacingLog
from qa_plugin.text.tokenizer import ExampleTokenizer

logger = logging.getLogger(__name__)

EXAMPLE = "qa convert fixtures/squad/train.json train.txt --codes bpe.codes --learn 500"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="path or URL")
    parser.add_argument("output", help="ending in .json or .jsonl to convert back")
    parser.add_argument("--codes", help="BPE codes to apply; without them, words stay whole")
    parser.add_argument("--learn", type=int, metavar="MERGES", help="first learn --codes")
    add_force(parser)


def run(args: argparse.Namespace) -> None:
    check_apart(args.output, args.codes)
    check_output(args.output, [args.input, args.codes], force=args.force)
    suffixes = Path(args.output.lower()).suffixes[-2:]
    lines: Iterable[str]
    if ".jsonl" in suffixes:
        lines = map(_dumps, map(_record, examples_of(tab_entries(args.input))))
    elif ".json" in suffixes:
        lines = [_dumps(_squad(examples_of(tab_entries(args.input))))]
    else:
        if args.learn:
            _learn(args.input, args.codes, args.learn, args.force)
        merges = checked_merges(numbered_lines(args.codes), args.codes) if args.codes else None
        lines = map(format_tab_line, _with_ranges(args.input, merges))
    write_lines(args.output, lines)


def _tokenized(source: str, merges: Optional[str]) -> Iterator[TokenizedExample]:
    tokenizer = BpeTokenizer(merges)
    tokenizer.splits_off_footnotes = False  # the course's own files have spaCy's tokens as they are
    tokenize = ExampleTokenizer(tokenizer, cloze=False)
    for example in examples_of(squad_entries(source)):
        with located(f"{source}, question {example.id}"):
            tokenized = tokenize(example)
        yield tokenized


def _has_a_line(tokenized: TokenizedExample) -> bool:
    return tokenized.example.gold is None or bool(tokenized.gold_spans)


def _with_ranges(source: str, merges: Optional[str]) -> Iterator[TokenizedExample]:
    left_out = 0
    with PlacingLog(source) as log:
        for tokenized in _tokenized(source, merges):
            log.add(tokenized)
            if _has_a_line(tokenized):
                yield tokenized
            else:
                left_out += 1
    if left_out:
        logger.warning("Left out %d questions whose passage holds no answer to point at", left_out)


def _learn(source: str, codes: Optional[str], count: int, force: bool) -> None:
    if not codes:
        raise InputError("--learn writes to --codes, which is missing")
    check_output(codes, [source], force=force)
    examples = list(filter(_has_a_line, _tokenized(source, None)))
    passages = {passage.text: passage.words for e in examples for passage in e.passages}
    merges = learn_merges([*passages.values(), *(example.question for example in examples)], count)
    write_lines(codes, merges.splitlines())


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
