"""Passages from a user's documents, each with the place that it came from."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from more_itertools import constrained_batches

from qa_plugin.core.errors import InputError, located
from qa_plugin.core.sentences import SENTENCE
from qa_plugin.core.types import Passage
from qa_plugin.data.files import numbered_lines
from qa_plugin.data.records import expect, id_of
from qa_plugin.data.squad import entries

TEXT_SUFFIXES = {".txt", ".md", ".markdown"}
JSON_SUFFIXES = {".json", ".jsonl"}

PASSAGE_CHARACTERS = 1200  # short paragraphs are joined up to this
LONGEST_PASSAGE = 4000  # longer ones are cut between sentences

_PARAGRAPH = re.compile(r"\S.*?(?=\n\s*\n|\Z)", re.DOTALL)


def passages_in(source: str) -> list[Passage]:
    """From a file or a folder of them: text, Markdown, JSON Lines or SQuAD."""
    paths = [source]
    if Path(source).is_dir():
        found = sorted(
            path.relative_to(source) for path in Path(source).rglob("*") if path.is_file()
        )
        visible = (path for path in found if not any(part.startswith(".") for part in path.parts))
        paths = [
            str(source / path) for path in visible if _suffix(path) in TEXT_SUFFIXES | JSON_SUFFIXES
        ]
    # Indexes get served and passed around, so a source is named from the given folder on.
    above = str(PurePath(source).parent).rstrip(os.sep) + os.sep
    passages: dict[str, Passage] = {}
    for path in paths:
        for passage in _from_json(path) if _suffix(path) in JSON_SUFFIXES else _from_text(path):
            passages.setdefault(
                passage.text, replace(passage, id=str(passage.id).removeprefix(above))
            )
    if not passages:
        raise InputError(f"{source}: found no text; .txt, .md, .json and .jsonl files are read")
    return list(passages.values())


def _suffix(path: str | PurePath) -> str:
    return PurePath(re.sub(r"\.(gz|bz2|xz)$", "", str(path).lower())).suffix


def _from_text(path: str) -> Iterator[Passage]:
    text = "\n".join(line for _, line in numbered_lines(path))
    line, counted = 1, 0
    for start, end in _cut(text):
        line, counted = line + text.count("\n", counted, start), start
        yield Passage(text[start:end], f"{path}, line {line}")


def _from_json(path: str) -> Iterator[Passage]:
    for place, title, entry in entries(path):
        with located(place):
            record = expect(entry, dict, "an entry")
            text = expect(_first(record, "text", "context", "passage"), str, '"text"')
            name = _first({"id": id_of(record), "title": title}, "id", "title")
        for start, end in _cut(text):
            yield Passage(text[start:end], place if name is None else f"{place}: {name}")


def _first(record: dict[str, Any], *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _cut(text: str) -> Iterator[tuple[int, int]]:
    units: list[re.Match[str]] = []
    for paragraph in _PARAGRAPH.finditer(text):
        fits = len(paragraph[0]) <= LONGEST_PASSAGE
        units += [paragraph] if fits else SENTENCE.finditer(text, *paragraph.span())
    for group in constrained_batches(
        units, PASSAGE_CHARACTERS, None, lambda m: len(m[0]), strict=False
    ):
        yield group[0].start(), group[-1].end()
