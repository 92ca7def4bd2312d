"""SQuAD 1.1 and 2.0 JSON, and JSON Lines as Hugging Face `datasets` and MRQA write it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from allennlp.data import DatasetReader
from more_itertools import peekable

from qa_plugin.core.errors import InputError, located, one_record
from qa_plugin.core.types import Example
from qa_plugin.data.files import Path, numbered_lines
from qa_plugin.data.reader import QaReader, consistently_labelled
from qa_plugin.data.records import example_of, expect, get, gold_of, id_of, parse_json, passages_of


@DatasetReader.register("qa_squad")
class SquadReader(QaReader):
    def examples(self, path: Path) -> Iterator[Example]:
        placed = (pair for place, _, value in entries(path) for pair in _examples(value, place))
        for number, example in enumerate(consistently_labelled(placed), 1):
            yield replace(example, id=number) if example.id is None else example


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    """The JSON value on each line, or the one value that spans the file."""
    lines = peekable((place, line) for place, line in numbered_lines(path) if line.strip())
    if not lines:
        return
    place, first = lines.peek()
    if not first.lstrip().startswith(("{", "[")):
        raise InputError(f"{place}: not JSON; other formats need qa_tab or qa_cnn_dailymail")
    try:
        first_value = parse_json(first)
    except InputError:
        text = "\n".join(line for _, line in numbered_lines(path))
        with located(str(path)):
            document = parse_json(text)
        yield str(path), document
        return
    yield next(lines)[0], first_value
    for place, line in lines:
        with one_record(), located(place):
            yield place, parse_json(line)


def entries(path: Path) -> Iterator[tuple[str, Any, Any]]:
    """Each paragraph or flat record, after its place and its article's title."""
    for place, value in _values(path):
        yield from _walk(place, None, value)


def _walk(place: str, title: Any, value: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(value, dict):
        if set(value) == {"header"}:
            return
        title = value.get("title", title)
        value = value.get("data", value.get("paragraphs", value))
    if isinstance(value, list):
        for item in value:
            yield from _walk(place, title, item)
    else:
        yield place, title, value


def _examples(value: Any, place: str) -> Iterator[tuple[str, Example]]:
    with one_record():
        with located(place):
            paragraph = expect(value, dict, "an entry")
            passages = passages_of(paragraph)
            questions = get(paragraph, "qas", list) if "qas" in paragraph else [paragraph]
            names = [id_of(expect(record, dict, "a question")) for record in questions]
        for record, name in zip(questions, names, strict=True):
            where = place if name is None else f"{place}, question {name}"
            with one_record(), located(where):
                yield where, example_of(record, passages, gold_of(record, passages))
